#pragma once

#include <memory>

#include "backend/gpu/driver.h"
#include "backend/opencl/opencl_api.h"

namespace gpubase::opencl {

std::unique_ptr<gpu::Driver> open_driver(const Api& api, Handle platform, Handle device,
                                         const DeviceInfo& info);

}  // namespace gpubase::opencl
