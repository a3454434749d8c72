#pragma once

#include "linalg/operands.h"

namespace gpubase::cpu {

// Our own product, on all threads. Their number changes no bit of the result.
void multiply_in_tiles(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                       Update update);

}  // namespace gpubase::cpu
