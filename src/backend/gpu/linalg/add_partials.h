#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Adds `count` vectors of `width` numbers, in a fixed order.
void add_partials(GpuDevice& gpu, DType type, const Buffer& partials, Size count, Size width,
                  const Buffer& sums);

}  // namespace gpubase::gpu
