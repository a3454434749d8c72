#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Adds `count` matrices of the shape of `sums`, in a fixed order. The sign is that of an Update.
void add_partials(GpuDevice& gpu, DType type, const Buffer& partials, Size count,
                  const MatrixView& sums, int sign = 0);

// The same for vectors, which the host gets. It calls `meanwhile`, if there is one, before it
// waits.
std::vector<double> read_sums(GpuDevice& gpu, DType type, const Buffer& partials, Size count,
                              Size width, const std::function<void()>& meanwhile = nullptr);

}  // namespace gpubase::gpu
