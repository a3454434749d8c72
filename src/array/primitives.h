#pragma once

#include <vector>

#include "array/array.h"

// Operations on arrays that are not element-wise. Each fuses with the expression that it is given,
// and takes empty ones too.
namespace gpubase {

// With an empty middle axis, the result is `of_nothing`.
Expr fold_along(Device& device, const Expr& values, Fold fold, const Axis& axis, double of_nothing);
Expr scan(Device& device, const Expr& values, Fold fold);
// The scan of each run of `length` by itself.
Expr scan_runs(Device& device, const Expr& values, Fold fold, Size length);
Expr transposed(Device& device, const Expr& values, Size rows);
Expr concatenate(Device& device, const std::vector<Expr>& parts);

// Both take runs of `length` reals, in which NaN ranks last. The first gives the value of each run
// that has this rank from 0, and the second its `count` greatest, from the greatest down.
Expr select_rank(Device& device, const Expr& values, Size length, Size rank);
Expr sort_greatest(Device& device, const Expr& values, Size length, Size count);

// For each of `length` places, the index of the last of `positions` that names it, or none.
Expr scatter_indices(Device& device, const Expr& positions, Size length, bool may_repeat);

// The indices at which the mask is TRUE. With `keeps_missing`, each NA among them gives none.
Expr true_positions(Device& device, const Expr& mask, bool keeps_missing);

}  // namespace gpubase
