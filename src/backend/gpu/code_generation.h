#pragma once

#include <string>

#include "core/program.h"

namespace gpubase::gpu {

const char* kernel_type(DType type);

// Kernel text that defines value_t, element(index ARGUMENTS) and the PARAMETERS behind them, in
// the order of the steps: a buffer and its first index for a vector, the value for a scalar.
std::string generate_element(const Program& program);

}  // namespace gpubase::gpu
