#pragma once

#include "array/ops.h"

namespace gpubase::cpu {

// As op.loop, with the vector maths where it has that operation. The result is not an operand.
// Returns false if no element can be due a warning.
bool run_operation(const Op& op, const void* const* operands, void* result, Size count);

}  // namespace gpubase::cpu
