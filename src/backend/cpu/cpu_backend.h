#pragma once

#include "core/registry.h"

namespace gpubase::cpu {

Discovery discover();

}  // namespace gpubase::cpu
