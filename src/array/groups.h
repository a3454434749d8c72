#pragma once

#include <cstdint>

#include "array/array.h"

namespace gpubase {

// The sums of a matrix's rows by group, as a matrix with a row for each. `groups` has a number from
// 1 to `count` for each of `rows`. The order of the additions depends on the groups alone.
Expr sum_by_group(Device& device, const Expr& values, const std::int32_t* groups, Size rows,
                  Size count);

}  // namespace gpubase
