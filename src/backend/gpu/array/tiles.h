#pragma once

#include <algorithm>
#include <functional>

#include "backend/gpu/gpu_device.h"
#include "exec/pieces.h"

namespace gpubase::gpu {

// Keeps a launch within 32 bits of work-items.
constexpr Size kMostGroups = Size{1} << 22;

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

// Adds the program's fetch() and compute() to a kernel's generated text.
KernelSpec element_kernel(const GpuDevice& gpu, const Program& program, KernelSpec spec);

// For groups that each take so many of the program's elements.
Pace pace_of_groups(const GpuDevice& gpu, const Program& program, Size elements);
// What one group can take in a short launch.
Size most_group_elements(const GpuDevice& gpu, const Program& program);

// The elements for a work-item to take at a time, to have about `loads` in flight.
Size batch_length(const Program& program, Size loads);

// Whether a work-item should take two neighbours of `extent`, whose random numbers come from one
// block.
bool gains_from_pairs(const Program& program, Size extent);

// `leading`, followed by the arguments of a program that has no host vector.
Arguments with_program(GpuDevice& gpu, Arguments leading, const Program& program);

// To be called when kernels have been launched for all the program's elements.
void finish_program(GpuDevice& gpu, const Program& program);

// Launches the program over some tiles. Host vectors pass through the device a window of whole
// tiles at a time, so they may be of any length and give the same bits as resident ones.
// `leading(first, end)` gives the arguments before the program's own, for that range of tiles.
void launch_over_tiles(GpuDevice& gpu, const GpuDevice::Launcher& launch, const Program& program,
                       const Tiling& tiling, Size first_tile, Size tiles,
                       const std::function<Arguments(Size, Size)>& leading);

}  // namespace gpubase::gpu
