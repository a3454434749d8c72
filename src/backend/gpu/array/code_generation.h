#pragma once

#include <string>
#include <vector>

#include "array/program.h"

namespace gpubase::gpu {

// Kernel source for the program's value type and for `element(index ARGUMENTS)`. That also comes in
// two halves, so that a kernel can have many loads in flight: `fetch(&inputs, index ARGUMENTS)`
// reads memory, and `compute(&inputs ARGUMENTS)` does the rest.
std::string generate_element(const Program& program);

// What the interpreter shares with that, so that both give the same bits.

DType operand_type(const Op& op, int k);
// A function for each operation, after the files that those need.
std::string generate_functions(const std::vector<const Op*>& ops);
// Declares `name` as the operation's result, and sets `raised[flag]` if that calls for a warning.
std::string generate_call(const Op& op, const std::string& name,
                          const std::vector<std::string>& operands, const std::string& flag);

}  // namespace gpubase::gpu
