#pragma once

#include "runtime/registry.h"

namespace gpubase::opencl {

Discovery discover();

}  // namespace gpubase::opencl
