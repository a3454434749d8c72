#pragma once

#include "recording/graph.h"

namespace gpubase::recording {

// The derivative of an element-wise operation by its operand `k`.
Term partial_derivative(Term result, int k);

// The names of all the operations that have a rule.
std::vector<std::string_view> operations_with_rules();

}  // namespace gpubase::recording
