#pragma once

#include <array>
#include <string>

#include "array/arguments.h"

namespace gpubase {

constexpr int kMostDimensions = 3;
// Sides beyond the dimensions are 1.
using Sides = std::array<Size, kMostDimensions>;

inline std::string format_sides(const Sides& sides, int dimensions) {
  std::string text = std::to_string(sides[0]);
  for (int side = 1; side < dimensions; ++side) text += " x " + std::to_string(sides[side]);
  return text;
}

struct Grid {
  int dimensions = 1;
  Sides items{1, 1, 1};
  // All 0 leaves the choice to the device.
  Sides group{};

  [[nodiscard]] Size groups(int side) const { return ceil_div(items[side], group[side]); }
};

struct KernelText {
  // For messages and the profile.
  std::string name;
  // In the device's own language, with its prelude.
  std::string source;
  std::string entry;
  // Then every item of a group must run.
  bool has_barriers = false;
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
