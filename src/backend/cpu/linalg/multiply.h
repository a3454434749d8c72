#pragma once

#include "linalg/operands.h"

namespace gpubase::cpu {

// Whether R's BLAS is a tuned one. The reference BLAS, R's default on Windows, is far slower than
// our own product.
bool uses_blas();

void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
              Update update);

}  // namespace gpubase::cpu
