#include "array/groups.h"

#include <algorithm>
#include <vector>

#include "array/primitives.h"
#include "runtime/error.h"

namespace gpubase {
namespace {

constexpr Size kLongestRun = 256;

}  // namespace

// A counting sort puts each group's rows into runs of one length, of which the last is padded. A
// fold adds up each run, and the same is done to the runs' sums until each group has only one.
Expr sum_by_group(Device& device, const Expr& values, const std::int32_t* groups, Size rows,
                  Size count) {
  const Size columns = values->length / rows;
  std::vector<Size> sizes(count);
  for (Size row = 0; row < rows; ++row) {
    if (groups[row] < 1 || groups[row] > count)
      throw Error(ErrorKind::kInput, "A group is missing.");
    ++sizes[groups[row] - 1];
  }
  if (is_real(values->type) && columns > 0) {
    const Array stored = store(device, values);
    const Array result = allocate_array(device, stored.type, count * columns);
    const Runs all{stored.buffer.get(), stored.type, rows, columns};
    if (device.arrays().sum_by_group(all, groups, count, *result.buffer))
      return result.expression();
  }
  const Size longest = *std::max_element(sizes.begin(), sizes.end());
  const Size run = std::min(longest, std::clamp<Size>(rows / count / 2, 4, kLongestRun));
  std::vector<std::int32_t> owners;
  std::vector<Size> next_slot(count);
  for (Size group = 0; group < count; ++group) {
    next_slot[group] = static_cast<Size>(owners.size()) * run;
    owners.insert(owners.end(), std::max<Size>(ceil_div(sizes[group], run), 1),
                  static_cast<std::int32_t>(group + 1));
  }
  const auto runs = static_cast<Size>(owners.size());
  std::vector<Size> slots(runs * run, -1);
  for (Size row = 0; row < rows; ++row) slots[next_slot[groups[row] - 1]++] = row;

  const Size length = runs * run * columns;
  const Expr in_slots =
      store(device, host_vector(slots.data(), DType::kIndex, runs * run)).expression();
  const Expr row = gather(in_slots, counter(length, {1, runs * run}));
  const Expr term = gather(store(device, values).expression(),
                           row + counter(length, {runs * run, 0}) * index_scalar(rows));
  const Expr padded =
      operation("ifelse", {operation(">=", {row, index_scalar(0)}), term, scalar(0, values->type)});
  const Expr sums = fold_along(device, padded, Fold::kSum, {1, run, runs * columns}, 0);
  return runs == count ? sums : sum_by_group(device, sums, owners.data(), runs, count);
}

}  // namespace gpubase
