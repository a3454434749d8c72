#pragma once

#include <memory>

#include "backend/cuda/toolkit.h"
#include "backend/gpu/driver.h"
#include "runtime/device_info.h"

namespace gpubase::cuda {

struct Card {
  DeviceInfo info;
  int handle;
  // 90 for compute capability 9.0.
  int architecture;
};

std::unique_ptr<gpu::Driver> open_driver(const DriverApi& api, const Toolkit& toolkit,
                                         const Card& card);

}  // namespace gpubase::cuda
