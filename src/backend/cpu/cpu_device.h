#pragma once

#include "runtime/registry.h"

namespace gpubase::cpu {

Discovery discover();

}  // namespace gpubase::cpu
