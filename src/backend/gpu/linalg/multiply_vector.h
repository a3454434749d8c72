#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

bool is_tall(Size rows, Size columns);

// Replaces `c` with the product of a tall matrix, or its transpose, and a vector. For any other
// shapes it does nothing and returns false.
bool multiply_vector(GpuDevice& gpu, DType type, const MatrixView& a, const MatrixView& b,
                     const MatrixView& c);

}  // namespace gpubase::gpu
