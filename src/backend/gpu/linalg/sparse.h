#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// a * x into `y`, which are columns. `dots` may be null, or gets each tile's share of x' a x.
void multiply_sparse_vector(GpuDevice& gpu, const Compressed& a, const MatrixView& x,
                            const MatrixView& y, const Buffer* dots);

}  // namespace gpubase::gpu
