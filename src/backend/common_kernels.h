#pragma once

#include "runtime/device.h"

namespace gpubase {

// Has the device compile, behind the program, the fixed kernels that ordinary work needs.
void foresee_common_kernels(Device& device);

}  // namespace gpubase
