#pragma once

#include <string>

#include "array/arguments.h"
#include "array/program.h"

// What a program's kernel takes for each step: the declarations, and the values that match them.
namespace gpubase::gpu {

// The name of something that belongs to a step, such as "in3".
inline std::string numbered(const char* prefix, std::size_t number) {
  return prefix + std::to_string(number);
}

// Defines PARAMETERS and ARGUMENTS. If the program can warn, the last of them is the flags.
std::string declare_parameters(const Program& program);

// For a step that is no vector. A vector takes its buffer, and the first element that is in it.
void add_arguments(Arguments& arguments, const Node& node);

}  // namespace gpubase::gpu
