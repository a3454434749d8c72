#pragma once

#include <cstdint>

#include "array/array.h"

// `codes` has an integer for each row. The groups are the `count` codes from `first` on.
namespace gpubase {

Expr count_by_group(Device& device, const Expr& codes, std::int32_t first, Size count);

// A matrix with a row for each group, or null; see ArrayBackend::fold_by_group().
Expr fold_by_group(Device& device, const Expr& values, Fold fold, const Expr& codes,
                   std::int32_t first, Size count);

}  // namespace gpubase
