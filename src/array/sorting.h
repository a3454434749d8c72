#pragma once

#include <vector>

#include "array/array.h"

// Sorting, selecting and searching. All take empty arrays too.
namespace gpubase {

constexpr bool is_key_type(DType type) { return type != DType::kRaw && type != DType::kIndex; }

// Refuses what integers could not count.
Array store_keys(Device& device, const Expr& values);

// A stable sort of each run of `length`.
Sorted sort_runs(const Array& keys, Size length, Direction direction, bool with_order);

// The values with these ranks from 0, among the `present` ones that are not missing.
std::vector<double> order_statistics(const Array& keys, Size present,
                                     const std::vector<Size>& ranks);

// As in ArrayBackend. The two arrays have one type.
Expr search_sorted(const Expr& values, const Array& sorted, bool counts_equal);
Expr match(const Array& values, const Array& table);
// Null if the device has nothing better than match().
Expr unique(const Array& values);

}  // namespace gpubase
