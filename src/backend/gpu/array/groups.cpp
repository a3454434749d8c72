#include <algorithm>

#include "array/array.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/keys.h"

namespace gpubase::gpu {
namespace {

// With four words for each, these fit the local memory of any device.
constexpr Size kBins = 1024;
constexpr Size kMostCopies = 32;
constexpr Size kStateWords = 4;
// A tile is long beside its bins, and there are several for each compute unit.
constexpr Size kLeastTile = 4 * kKiB;
constexpr Size kLongestRowTile = 64 * kKiB;
constexpr Size kTilesPerUnit = 32;
constexpr int kSumBits = 95;

KernelSpec group_spec(const char* path, Size group, DType type, bool is_local) {
  KernelSpec spec =
      key_spec(path, group, type, define({{"BINS", kBins}, {"IS_LOCAL", is_local ? 1 : 0}}));
  spec.needs = {"array/keys.cl", "array/groups/rows.cl", "array/groups/fixed_point.cl"};
  return spec;
}

// `rest` are the arguments that follow ROW_PARAMETERS.
template <class... Rest>
void launch_on_rows(GpuDevice& gpu, const char* path, DType type, const Groups& groups,
                    Size columns, Size row_bytes, const Rest&... rest) {
  const GpuDevice::Launcher launch =
      gpu.prepare([&](Size group) { return group_spec(path, group, type, groups.count <= kBins); });
  const Size share = groups.length * columns / (gpu.limits().compute_units * kTilesPerUnit);
  const Size tile = std::clamp(round_up(share, kLeastTile), kLeastTile, kLongestRowTile);
  const Size copies = floor_power_of_two(std::min(kBins / groups.count, kMostCopies));
  launch_groups(gpu, launch, ceil_div(groups.length, tile) * columns, std::min(tile, groups.length),
                groups.length * columns * row_bytes, [&](Size first) {
                  return Arguments().add(*groups.codes, groups.length, groups.first,
                                         static_cast<int>(groups.count), static_cast<int>(copies),
                                         tile, first, rest...);
                });
}

// See fixed_point.cl.
int lift_for(DType type, Size rows) {
  if (!is_real(type)) return 0;
  const int digits = type == DType::kDouble ? std::numeric_limits<double>::digits
                                            : std::numeric_limits<float>::digits;
  return kSumBits - digits - bits_to_hold(rows);
}

// The sums of `count` columns, from `first` on, go to the result from `offset` on.
void sum_columns(GpuDevice& gpu, const Runs& columns, Size first, Size count, const Groups& groups,
                 Buffer& result, Size offset) {
  const DType type = columns.type;
  const int lift = lift_for(type, groups.length);
  const Size row_bytes = size_of(type) + size_of(DType::kInteger);
  const Size sums = count * groups.count;
  const Array states = copy(gpu, scalar(0, DType::kInteger, sums * kStateWords));
  launch_on_rows(gpu, "array/groups/scale_groups", type, groups, count, row_bytes, *columns.buffer,
                 first, *states.buffer);
  launch_on_rows(gpu, "array/groups/add_to_groups", type, groups, count, row_bytes, *columns.buffer,
                 first, *states.buffer, lift);
  const GpuDevice::Launcher finish = gpu.prepare(
      [&](Size group) { return group_spec("array/groups/finish_groups", group, type, false); });
  finish(ceil_div(sums, finish.group_size), Arguments()
                                                .add(*states.buffer, sums, lift, result, offset)
                                                .moves(states.length * size_of(states.type)));
}

}  // namespace

void GpuArrays::count_by_group(const Groups& groups, Buffer& result) {
  launch_on_rows(gpu_, "array/groups/count_groups", DType::kInteger, groups, 1,
                 size_of(DType::kInteger), result);
}

bool GpuArrays::fold_by_group(const Runs& columns, Fold fold, const Groups& groups,
                              Buffer& result) {
  if (fold != Fold::kSum) return false;
  const Size state_bytes = kStateWords * size_of(DType::kInteger);
  const Size most_sums = gpu_.pool().largest_block() / state_bytes;
  const Size room = std::min(gpu_.pool().scratch() / state_bytes, most_sums);
  const Size at_once = std::clamp<Size>(room / groups.count, 1, columns.count);
  Backlog backlog(gpu_, DType::kFloat);
  for (Size first = 0; first < columns.count; first += at_once) {
    const Size some = std::min(at_once, columns.count - first);
    // The states of even one column may exceed the largest block.
    for (Size done = 0; done < groups.count; done += most_sums) {
      Groups part = groups;
      part.first += static_cast<std::int32_t>(done);
      part.count = std::min(most_sums, groups.count - done);
      backlog.add(2 * kWorkOfKey * static_cast<double>(some * groups.length));
      sum_columns(gpu_, columns, first, some, part, result, first * groups.count + done);
    }
  }
  return true;
}

}  // namespace gpubase::gpu
