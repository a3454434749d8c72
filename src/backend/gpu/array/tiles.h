#pragma once

#include <algorithm>

#include "backend/gpu/gpu_device.h"
#include "exec/pieces.h"

namespace gpubase::gpu {

// Keeps a launch within 32 bits of work-items.
constexpr Size kMostGroups = Size{1} << 22;

// Keeps a tile's count exact in a float, and a window of whole tiles small.
constexpr Size kLongestTile = Size{1} << 20;

// Cuts each of `segments` equal runs of elements into tiles, one for each work-group.
struct Tiling {
  Size segments;
  Size segment_length;
  Size tile_length;

  [[nodiscard]] Size per_segment() const { return ceil_div(segment_length, tile_length); }
  [[nodiscard]] Size longest() const { return std::min(tile_length, segment_length); }
  [[nodiscard]] Size count() const { return segments * per_segment(); }
  [[nodiscard]] Size start(Size tile) const {
    return tile / per_segment() * segment_length + tile % per_segment() * tile_length;
  }
  [[nodiscard]] Size length(Size first, Size end) const { return start(end) - start(first); }
};

// For groups that each take so many of the program's elements.
Pace pace_of_groups(const GpuDevice& gpu, const Program& program, Size elements);
// What one group can take in a short launch.
Size most_group_elements(const GpuDevice& gpu, const Program& program);

// The elements for a work-item to take at a time, to have about `loads` in flight.
Size batch_length(const Program& program, Size loads);

// Whether a work-item should take two neighbours of `extent`, whose random numbers come from one
// block.
bool gains_from_pairs(const Program& program, Size extent);

}  // namespace gpubase::gpu
