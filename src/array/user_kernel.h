#pragma once

#include <array>
#include <string>

#include "array/arguments.h"

namespace gpubase {

constexpr int kMostDimensions = 3;
// Extents beyond the dimensions are 1.
using Extents = std::array<Size, kMostDimensions>;

inline std::string format_extents(const Extents& extents, int dimensions) {
  std::string text = std::to_string(extents[0]);
  for (int axis = 1; axis < dimensions; ++axis) text += " x " + std::to_string(extents[axis]);
  return text;
}

struct Grid {
  int dimensions = 1;
  Extents items{1, 1, 1};
  // All 0 leaves the choice to the device.
  Extents group{};

  [[nodiscard]] Size groups(int axis) const { return ceil_div(items[axis], group[axis]); }
};

// The groups of a grid that one launch runs: `count` of them along one axis, and all along the
// others.
struct GridPiece {
  int axis;
  Size first;
  Size count;
};

struct KernelText {
  // For messages and the profile.
  std::string name;
  // In the device's own language, with its prelude.
  std::string source;
  std::string entry;
  // Then every item of a group must run.
  bool has_barriers = false;
  // Then nothing says how long an item takes.
  bool has_loops = false;
};

// A kernel that a user wrote.
class UserKernel {
 public:
  virtual ~UserKernel() = default;
  // The grid with its group. Throws an input error if the kernel cannot run so.
  [[nodiscard]] virtual Grid plan(Grid grid, Size local_bytes) const = 0;
  virtual void launch(const Grid& planned, const Arguments& arguments) = 0;
};

}  // namespace gpubase
