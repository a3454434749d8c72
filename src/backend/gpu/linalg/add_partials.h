#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Adds `count` vectors of `width` numbers, in a fixed order.
void add_partials(GpuDevice& gpu, DType type, const Buffer& partials, Size count, Size width,
                  const Buffer& sums);

// The same, for the host. It calls `meanwhile`, if there is one, before it waits.
std::vector<double> read_sums(GpuDevice& gpu, DType type, const Buffer& partials, Size count,
                              Size width, const std::function<void()>& meanwhile = nullptr);

}  // namespace gpubase::gpu
