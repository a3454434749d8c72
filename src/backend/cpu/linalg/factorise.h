#pragma once

#include "linalg/operands.h"

// The members of LinalgBackend that factorise and solve, on blocks that fit the cache.
namespace gpubase::cpu {

bool cholesky(DType type, const MatrixView& a);
bool lu(DType type, const MatrixView& a, const Pivots& pivots);
bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b);
void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count);

}  // namespace gpubase::cpu
