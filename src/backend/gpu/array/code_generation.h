#pragma once

#include <string>

#include "array/program.h"

namespace gpubase::gpu {

// Kernel source for the program's value type and for `element(index ARGUMENTS)`. That also comes in
// two halves, so that a kernel can have many loads in flight: `fetch(&inputs, index ARGUMENTS)`
// reads memory, and `compute(&inputs ARGUMENTS)` does the rest.
std::string generate_element(const Program& program);

}  // namespace gpubase::gpu
