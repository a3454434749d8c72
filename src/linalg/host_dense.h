#pragma once

// The small dense algebra of the fits.

#include <optional>
#include <vector>

#include "linalg/eigen.h"
#include "runtime/types.h"

namespace gpubase {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

inline Vector to_eigen(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), static_cast<Size>(values.size()));
}

template <class Dense>
std::vector<double> from_eigen(const Dense& values) {
  return {values.data(), values.data() + values.size()};
}

// These are compiled once, here: each of Eigen's products and solvers takes seconds to compile.
Matrix times(const Matrix& a, const Matrix& b);
// The square, or its transpose, times `x`. It allocates nothing.
void times_square(const double* square, Size order, bool is_transposed, const double* x,
                  double* to);
Matrix cross_product(const Matrix& a);
Vector solve_upper(const Matrix& upper, const Vector& values);
// The upper triangular U with U U' = `positive`, if there is one.
std::optional<Matrix> upper_root(const Matrix& positive);
// The same for the inverse of `positive`.
std::optional<Matrix> inverse_root(const Matrix& positive);
// The upper triangular U with U' U = the matrix that has this upper triangle, if there is one.
std::optional<Matrix> upper_cholesky(const Matrix& positive);
std::optional<Vector> solve_positive(const Matrix& positive, const Vector& values);
// None if the reciprocal of the condition number is below the limit.
std::optional<Matrix> solve_general(const Matrix& a, const Matrix& b, double least_rcond);

struct Determinant {
  double log_size;
  double sign;
};
Determinant determinant_of(const Matrix& a);

struct Spectrum {
  // In ascending order.
  Vector values;
  Matrix vectors;
};
Spectrum symmetric_eigen(const Matrix& symmetric);

}  // namespace gpubase
