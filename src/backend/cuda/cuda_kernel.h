#pragma once

#include "backend/cuda/context.h"
#include "backend/gpu/driver.h"

namespace gpubase::cuda {

std::unique_ptr<gpu::Kernel> load_kernel(const Context& context, const std::string& binary,
                                         const std::string& name);

}  // namespace gpubase::cuda
