#pragma once

#include <string_view>
#include <vector>

#include "array/array.h"

// Builds the expressions of arrays that users hold. They stay pending, except where a part has to
// be stored to keep the whole within what one kernel should do.
namespace gpubase {

// The type that R would give all these. A scalar does not widen floats to doubles.
DType common_type(const std::vector<Expr>& values);

// Whether the values are pending, and so large that a part of them is computed by itself.
bool is_better_unstored(Device& device, const Expr& values);

// The operation under R's rules for types and recycling.
Expr apply(Device& device, std::string_view name, std::vector<Expr> operands);

// On operands that have the operation's types and length. It gives no warning.
Expr fuse_silently(Device& device, const Op& op, const std::vector<Expr>& operands);

Expr coerce(Device& device, const Expr& values, DType type);

// The elements of `values` at `positions`, or NA where there is none.
Expr take(Device& device, const Expr& values, const Expr& positions);

}  // namespace gpubase
