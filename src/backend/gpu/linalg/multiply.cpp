#include <algorithm>

#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/add_partials.h"
#include "backend/gpu/linalg/gpu_linalg.h"
#include "backend/gpu/linalg/multiply_vector.h"
#include "exec/pieces.h"
#include "runtime/progress.h"

namespace gpubase::gpu {
namespace {

// The widest load of local memory.
constexpr Size kPackBytes = 16;
// A result with few tiles leaves the device idle, so the inner dimension is split to make this many
// groups for each compute unit, but into no shorter runs than this.
constexpr Size kGroupsPerUnit = 4;
constexpr Size kShortestSplit = 512;
// The kernel counts along the inner dimension in 32 bits.
constexpr Size kLongestSplit = Size{1} << 30;
// Work-items across the short dimension of a product with a vector or a few.
constexpr Size kThinExtent = 4;

// On a smaller product the vendor saves microseconds, which would not repay loading its library.
constexpr double kLeastVendorWork = 1 << 27;
// Emulation first cuts the factors into integers, which a smaller extent does not repay.
constexpr Size kLeastEmulatedExtent = 512;

// The macros of multiply.cl.
struct Shape {
  Size items_m;
  Size items_n;
  Size work;
  Size depth = 16;

  [[nodiscard]] Size tiles(Size m, Size n) const {
    return ceil_div(m, items_m * work) * ceil_div(n, items_n * work);
  }
  [[nodiscard]] Size tile_size() const { return items_m * items_n * work * work; }
  [[nodiscard]] Size pack(DType type) const { return std::min(work, kPackBytes / size_of(type)); }
  [[nodiscard]] Size local_bytes(DType type) const {
    return 2 * depth * ((items_m + items_n) * work + 2 * pack(type)) * size_of(type);
  }
};

Shape choose_shape(const DriverLimits& limits, Size group, DType type, Size m, Size n, Size k) {
  Size width = 1;
  while (4 * width * width <= group) width *= 2;
  Shape shape{width, width, 8};
  if (n <= kThinExtent && m > width) {
    shape = {group / kThinExtent, kThinExtent, 1};
  } else if (m <= kThinExtent && n > width) {
    shape = {kThinExtent, group / kThinExtent, 1};
  } else if (std::min(m, n) <= 2 * width) {
    shape = {width, width, 1};
  } else if (std::min(m, n) <= 4 * width ||
             shape.tiles(m, n) * ceil_div(k, kShortestSplit) < limits.compute_units) {
    shape = {width, width, 4};
  }
  while (shape.depth > 1 && shape.local_bytes(type) > limits.local_memory) shape.depth /= 2;
  return shape;
}

void multiply_by_kernel(GpuDevice& gpu, DType type, const MatrixView& a, const MatrixView& b,
                        const MatrixView& c, Update update) {
  if (update.sign == 0 && multiply_vector(gpu, type, a, b, c)) return;
  const DriverLimits& limits = gpu.limits();
  const Size m = a.rows;
  const Size n = b.columns;
  const Size k = a.columns;
  Shape shape{};
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    shape = choose_shape(limits, group, type, m, n, k);
    return KernelSpec{"linalg/multiply", shape.items_m * shape.items_n,
                      define("real", kernel_type(type)) +
                          define({{"ITEMS_M", shape.items_m},
                                  {"ITEMS_N", shape.items_n},
                                  {"WORK", shape.work},
                                  {"DEPTH", shape.depth},
                                  {"PACK", shape.pack(type)},
                                  {"PACK_BYTES", shape.pack(type) * size_of(type)},
                                  {"A_DEEP", a.transposed ? 1 : 0},
                                  {"B_DEEP", b.transposed ? 0 : 1}})};
  });

  const Size tiles = shape.tiles(m, n);
  const Size result_bytes = c.bytes(type);
  const Size most_splits = gpu.pool().scratch() / result_bytes;
  const Size splits_wanted =
      std::max<Size>(1, std::min(most_splits, limits.compute_units * kGroupsPerUnit / tiles));
  const Size k_per_split =
      std::max(round_up(ceil_div(k, splits_wanted), shape.depth), kShortestSplit);
  const double unit_work = gpu.fixed_launch_work(type) / static_cast<double>(limits.compute_units);
  const auto group_work = static_cast<double>(shape.tile_size() * std::min(k, k_per_split));
  const Size longest = std::min(kLongestSplit, limits.loop_turns / (shape.work * (shape.work + 3)));
  if (k > kShortestSplit && (group_work > unit_work || k_per_split > longest)) {
    multiply_by_kernel(gpu, type, a.middle_columns(0, k / 2), b.middle_rows(0, k / 2), c, update);
    pause_between_pieces(&gpu);
    return multiply_by_kernel(gpu, type, a.middle_columns(k / 2, k - k / 2),
                              b.middle_rows(k / 2, k - k / 2), c, update.continued());
  }

  const Size splits = ceil_div(k, k_per_split);
  const SharedBuffer partials = splits > 1 ? gpu.pool().allocate(splits * result_bytes) : nullptr;
  const MatrixView target = partials ? MatrixView::dense(*partials, m, n) : c;
  const Update own = partials ? Update{} : update;
  const Size groups = tiles * splits;
  const Pace pace = pace_for(gpu, type, group_work, limits.compute_units);
  run_in_pieces(&gpu, groups, pace, [&](Size first, Size count) {
    launch(count, Arguments()
                      .add(*a.buffer, a.offset, a.stride, *b.buffer, b.offset, b.stride,
                           *target.buffer, target.offset, target.stride, m, n, k, k_per_split,
                           first, own.sign, own.is_symmetric ? 1 : 0)
                      .moves(first == 0 ? a.bytes(type) + b.bytes(type) + result_bytes : 0));
    Progress::advance(
        Progress::Unit::kMultiplyAdds,
        multiply_adds(a, b) * static_cast<double>(count) / static_cast<double>(groups));
  });
  if (partials) add_partials(gpu, type, *partials, splits, c, update.sign);
}

}  // namespace

void GpuLinalg::multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                         Update update) {
  Vendor* vendor = multiply_adds(a, b) >= kLeastVendorWork ? gpu_.vendor() : nullptr;
  if (vendor == nullptr) return multiply_by_kernel(gpu_, type, a, b, c, update);
  const auto multiply_piece = [&](const MatrixView& left, const MatrixView& right,
                                  const MatrixView& result, Update how) {
    const Size bytes = left.bytes(type) + right.bytes(type) + result.bytes(type);
    const auto by_vendor = [&] { return vendor->multiply(type, left, right, result, how); };
    const auto by_emulation = [&] { return vendor->multiply_emulated(left, right, result, how); };
    const bool emulates =
        type == DType::kDouble && gpu_.rates().emulates_doubles &&
        std::min({left.rows, left.columns, right.columns}) >= kLeastEmulatedExtent;
    if ((emulates &&
         gpu_.stream().run(Activity::kLibrary, "multiply_emulated", bytes, by_emulation)) ||
        gpu_.stream().run(Activity::kLibrary, "multiply", bytes, by_vendor)) {
      Progress::advance(Progress::Unit::kMultiplyAdds, multiply_adds(left, right));
    } else {
      multiply_by_kernel(gpu_, type, left, right, result, how);
    }
  };
  multiply_in_pieces(&gpu_, a, b, c, update, gpu_.fixed_launch_work(type), multiply_piece);
}

}  // namespace gpubase::gpu
