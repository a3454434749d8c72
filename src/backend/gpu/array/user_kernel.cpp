#include <algorithm>
#include <utility>

#include "backend/gpu/array/gpu_arrays.h"
#include "exec/pieces.h"
#include "runtime/error.h"

namespace gpubase::gpu {
namespace {

// The multiply-adds that an item is taken to do if the kernel has no loop.
constexpr double kStraightWork = 1000;
// The most work-items, and the most groups, that any compute unit holds at a time.
constexpr Size kResidentItems = 2048;
constexpr Size kResidentGroups = 32;
// OpenCL's prelude gets a piece's first group in 31 bits, with three others.
constexpr Size kMostCutGroups = Size{1} << 28;

class GpuUserKernel final : public UserKernel {
 public:
  GpuUserKernel(GpuDevice& gpu, Kernel& kernel, const KernelText& text)
      : gpu_(gpu),
        limits_(gpu.driver().limits()),
        kernel_(kernel),
        name_(text.name),
        has_barriers_(text.has_barriers),
        has_loops_(text.has_loops) {}

  [[nodiscard]] Grid plan(Grid grid, Size local_bytes) const override {
    if (local_bytes + kernel_.local_bytes() > limits_.local_memory) {
      refuse("needs " + std::to_string(local_bytes + kernel_.local_bytes()) +
             " bytes of local memory, and the device has " + std::to_string(limits_.local_memory));
    }
    const bool is_given = grid.group[0] > 0;
    if (is_given) {
      check_group(grid);
    } else {
      grid.group = choose_group(grid.items);
    }
    for (int axis = 0; axis < grid.dimensions; ++axis) {
      if (!(is_given || has_barriers_) || grid.items[axis] % grid.group[axis] == 0) continue;
      throw Error(
          ErrorKind::kInput,
          "`.global` (" + format_extents(grid.items, grid.dimensions) +
              ") must be a multiple of the group size (" +
              format_extents(grid.group, grid.dimensions) + ")" +
              (is_given ? " in `.local`."
                        : ", since the kernel has barriers. `.local` sets the group size."));
    }
    return grid;
  }

  void launch(const Grid& planned, const Arguments& arguments) override {
    if (std::count(planned.items.begin(), planned.items.end(), 0) > 0) return;
    gpu_.driver();
    const int axis = planned.groups(1) > planned.groups(0) ? 1 : 0;
    run_in_pieces(
        &gpu_, planned.groups(axis), pace_along(planned, axis), [&](Size first, Size count) {
          gpu_.stream().run(Activity::kKernel, name_, first == 0 ? arguments.moved() : 0, [&] {
            kernel_.launch(planned, {axis, first, count}, arguments);
          });
        });
  }

 private:
  // A piece has all the groups that can run together, since a kernel might count on that.
  [[nodiscard]] Pace pace_along(const Grid& grid, int axis) const {
    if (grid.dimensions == kMostDimensions || grid.groups(axis) > kMostCutGroups)
      return {grid.groups(axis)};
    const Size items = grid.group[0] * grid.group[1];
    const Size across = grid.groups(1 - axis);
    const Size resident =
        limits_.compute_units * std::min(ceil_div(kResidentItems, items), kResidentGroups);
    const Size step = ceil_div(resident, across);
    if (has_loops_) return {step, step};
    return pace_for(gpu_, type_on(gpu_, DType::kDouble),
                    kStraightWork * static_cast<double>(items * across), step);
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw Error(ErrorKind::kInput,
                "On " + in_quotes(gpu_.info().id) + ", kernel `" + name_ + "` " + reason + '.');
  }

  void check_group(const Grid& grid) const {
    Size items = 1;
    for (int axis = 0; axis < grid.dimensions; ++axis) {
      if (grid.group[axis] > limits_.group_extents[axis]) {
        refuse("takes a `.local` of at most " +
               format_extents(limits_.group_extents, grid.dimensions));
      }
      items *= grid.group[axis];
    }
    if (items > kernel_.largest_group()) {
      refuse("runs groups of at most " + std::to_string(kernel_.largest_group()) +
             " work-items, and `.local` asks for " + std::to_string(items));
    }
  }

  // Powers of two, the first dimension first, as neighbours along it read neighbouring memory.
  [[nodiscard]] Extents choose_group(const Extents& items) const {
    Size left = std::min(gpu_.limits().group_size, kernel_.largest_group());
    Extents group{};
    for (int axis = 0; axis < kMostDimensions; ++axis) {
      const Size useful = has_barriers_ ? items[axis] : 2 * items[axis] - 1;
      group[axis] = floor_power_of_two(std::min({useful, left, limits_.group_extents[axis]}));
      left /= group[axis];
    }
    return group;
  }

  GpuDevice& gpu_;
  DriverLimits limits_;
  Kernel& kernel_;
  std::string name_;
  bool has_barriers_;
  bool has_loops_;
};

}  // namespace

std::unique_ptr<UserKernel> GpuArrays::build_kernel(const KernelText& text) {
  Driver& driver = gpu_.driver();
  if (!text.entry.empty())
    return std::make_unique<GpuUserKernel>(gpu_, gpu_.kernels().get(text), text);
  driver.compile(text.source, "");
  return nullptr;
}

}  // namespace gpubase::gpu
