#pragma once

#include <vector>

#include "array/array.h"
#include "linalg/backend.h"

// Factorisations in place, of floats or doubles. A matrix that the device does not take in one step
// is halved, so nearly all the work is in products.
namespace gpubase {

// L from the lower triangle. Returns the order of the first leading minor that is not positive
// definite, or 0.
Size factorise_cholesky(const Array& matrix, Size order);

struct RowOrder {
  // Row i of L U is row rows[i] of the matrix, from 0.
  std::vector<std::int32_t> rows;
  int sign = 1;
};

// L below the diagonal, without its ones, and U.
RowOrder factorise_lu(const Array& matrix, Size order);

// On the host: the LU factors, without pivoting, of the matrix less the diagonal of signs that is
// returned. Each sign is chosen to make its pivot larger.
std::vector<double> factorise_signed_lu(double* matrix, Size order);

void solve_triangular(Device& device, DType type, const Triangle& triangle, const MatrixView& b);

// Replaces `b` by the solution of L L' x = b.
void solve_cholesky(Device& device, DType type, const MatrixView& lower, const MatrixView& b);

// The lower triangle of the inverse of L L'. The rest of the result means nothing.
Array lower_inverse(const Array& lower, Size order);

}  // namespace gpubase
