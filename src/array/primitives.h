#pragma once

#include <vector>

#include "array/array.h"

// Operations on arrays that are not element-wise. Each fuses with the expression that it is given,
// and takes empty ones too.
namespace gpubase {

// With an empty middle axis, the result is `of_nothing`.
Expr fold_along(Device& device, const Expr& values, Fold fold, const Axis& axis, double of_nothing);
Expr scan(Device& device, const Expr& values, Fold fold);
Expr transposed(Device& device, const Expr& values, Size rows);
Expr concatenate(Device& device, const std::vector<Expr>& parts);

// For each of `length` places, the index of the last of `positions` that names it, or none.
Expr scatter_indices(Device& device, const Expr& positions, Size length, bool may_repeat);

}  // namespace gpubase
