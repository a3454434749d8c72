#pragma once

#include <string>

#include "array/program.h"

namespace gpubase::gpu {

const char* kernel_type(DType type);

// Kernel text for value_t, IS_REAL, NA_VALUE, HIGHEST_VALUE, is_missing() and is_na().
std::string generate_value_type(DType type);

// The same for the program's type, and an element in two halves, so that a kernel can have many
// loads in flight: `Inputs fetch(index ARGUMENTS)` reads memory, and `compute(inputs ARGUMENTS)`
// does the rest. tiles.cpp fills the PARAMETERS behind them.
std::string generate_element(const Program& program);

}  // namespace gpubase::gpu
