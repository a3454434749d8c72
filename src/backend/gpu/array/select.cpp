#include <algorithm>
#include <array>

#include "array/array.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/keys.h"
#include "backend/gpu/array/parameters.h"

namespace gpubase::gpu {
namespace {

constexpr Size kCountBytes = kDigits * Size{sizeof(std::uint32_t)};
constexpr Size kFoundBytes = 2 * Size{sizeof(std::uint64_t)};
// A tile is long enough that its counts are a small share of what it reads.
constexpr Size kLeastSelectTile = 16 * kKiB;
constexpr Size kMostTiles = 4096;
// Reading an element and counting it, in multiply-adds.
constexpr double kWorkOfElement = 30;
constexpr double kWorkOfComparison = 4;
// As in sift.cl.
constexpr Size kSiftedItems = 16;

}  // namespace

void GpuArrays::select(const Runs& runs, Size rank, Buffer& result) {
  const GpuDevice::Launcher count_digits = key_kernel(gpu_, "array/count_digits", runs.type);
  const GpuDevice::Launcher choose_digit = key_kernel(gpu_, "array/choose_digit", runs.type);
  const Size tile = std::max(kLeastSelectTile, ceil_div(runs.length, kMostTiles));
  const Size tiles = ceil_div(runs.length, tile);
  const Size bytes = size_of(runs.type);
  const Size at_once = std::clamp<Size>(gpu_.pool().scratch() / (tiles * kCountBytes + kFoundBytes),
                                        1, std::min(runs.count, kMostGroups / tiles));
  const SharedBuffer counts = gpu_.pool().allocate(at_once * tiles * kCountBytes);
  const SharedBuffer found = gpu_.pool().allocate(at_once * kFoundBytes);
  Backlog backlog(gpu_, runs.type);
  for (Size first = 0; first < runs.count; first += at_once) {
    const Size some = std::min(at_once, runs.count - first);
    for (int shift = static_cast<int>(bytes - 1) * kDigitBits; shift >= 0; shift -= kDigitBits) {
      const Pace pace = pace_for(gpu_, runs.type, kWorkOfElement * static_cast<double>(tile),
                                 gpu_.limits().compute_units);
      backlog.add(kWorkOfElement * static_cast<double>(some * runs.length));
      run_in_pieces(&gpu_, some * tiles, pace, [&](Size first_tile, Size count) {
        count_digits(count, Arguments()
                                .add(*runs.buffer, first, runs.length, tile, first_tile, shift,
                                     *found, *counts)
                                .moves(count * runs.length / tiles * bytes));
      });
      choose_digit(some,
                   Arguments()
                       .add(*counts, static_cast<int>(tiles), shift, rank, *found, result, first)
                       .moves(some * tiles * kCountBytes));
    }
  }
}

void GpuArrays::sort_greatest(const Runs& runs, Size count, Buffer& result) {
  const Size bytes = size_of(runs.type);
  const SharedBuffer least = gpu_.pool().allocate(runs.count * bytes);
  select(runs, runs.length - count, *least);
  const GpuDevice::Launcher launch = key_kernel(gpu_, "array/sort_greatest", runs.type);
  const double work = kWorkOfElement * static_cast<double>(runs.length) +
                      kWorkOfComparison * static_cast<double>(count * count);
  Pace pace = pace_for(gpu_, runs.type, work, gpu_.limits().compute_units);
  pace.most = std::clamp<Size>(gpu_.pool().scratch() / (count * bytes), 1, kMostGroups);
  run_in_pieces(&gpu_, runs.count, pace, [&](Size first, Size some) {
    const SharedBuffer gathered = gpu_.pool().allocate(some * count * bytes);
    launch(some, Arguments()
                     .add(*runs.buffer, runs.length, static_cast<int>(count), first, *least,
                          *gathered, result)
                     .moves(some * (runs.length + count) * bytes));
  });
}

Census GpuArrays::sift(const Runs& values, double low, double high, Buffer& kept, Size room) {
  const GpuDevice::Launcher launch = key_kernel(gpu_, "array/sift", values.type);
  std::array<std::int32_t, 4> counts{};
  const Array census = copy(gpu_, scalar(0, DType::kInteger, counts.size()));
  const Size tile = launch.group_size * kSiftedItems;
  launch_groups(gpu_, launch, ceil_div(values.length, tile), tile,
                values.length * size_of(values.type), [&](Size first) {
                  Arguments arguments;
                  arguments.add(*values.buffer, values.length, first);
                  for (const double limit : {low, high})
                    add_arguments(arguments, *scalar(limit, values.type));
                  return arguments.add(*census.buffer, kept, static_cast<int>(room));
                });
  gpu_.download(counts.data(), census.type, *census.buffer, census.type, 0, census.length);
  return {counts[0], counts[1], counts[2], counts[3]};
}

}  // namespace gpubase::gpu
