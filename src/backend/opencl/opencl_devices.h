#pragma once

#include "core/registry.h"

namespace gpubase::opencl {

Discovery discover();

}  // namespace gpubase::opencl
