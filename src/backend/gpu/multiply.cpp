#include <algorithm>

#include "backend/gpu/code_generation.h"
#include "backend/gpu/gpu_backend.h"
#include "core/host.h"

namespace gpubase::gpu {
namespace {

// The widest load of local memory.
constexpr Size kPackBytes = 16;
// A result with few tiles leaves the device idle, so the shared side is split to make this many
// groups for each compute unit, but into no shorter runs than this.
constexpr Size kGroupsPerUnit = 4;
constexpr Size kShortestSplit = 512;
// The kernel counts along the shared side in 32 bits.
constexpr Size kLongestSplit = Size{1} << 30;
// Multiply-adds for each compute unit in one launch: a fraction of a second in doubles on an
// integrated card. Windows resets a driver whose kernel runs for two.
constexpr double kLaunchWorkPerUnit = 2e9;
// Work-items across the short side of a product with a vector or a few.
constexpr Size kThinSide = 4;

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
  Size side = 1;
  while (4 * side * side <= group) side *= 2;
  Shape shape{side, side, 8};
  if (n <= kThinSide && m > side) {
    shape = {group / kThinSide, kThinSide, 1};
  } else if (m <= kThinSide && n > side) {
    shape = {kThinSide, group / kThinSide, 1};
  } else if (std::min(m, n) <= 2 * side) {
    shape = {side, side, 1};
  } else if (std::min(m, n) <= 4 * side ||
             shape.tiles(m, n) * ceil_div(k, kShortestSplit) < limits.compute_units) {
    shape = {side, side, 4};
  }
  while (shape.depth > 1 && shape.local_bytes(type) > limits.local_memory) shape.depth /= 2;
  return shape;
}

}  // namespace

void GpuBackend::multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                          Update update) {
  const Size m = a.rows;
  const Size n = b.columns;
  const Size k = a.columns;
  Vendor* vendor = vendor_for(static_cast<double>(m * n) * static_cast<double>(k));
  const Size bytes = a.bytes(type) + b.bytes(type) + c.bytes(type);
  const auto by_vendor = [&] { return vendor->multiply(type, a, b, c, update); };
  if (vendor != nullptr && stream_.run(Activity::kLibrary, "multiply", bytes, by_vendor)) return;

  Shape shape{};
  const Launcher launch = prepare([&](Size group) {
    shape = choose_shape(limits(), group, type, m, n, k);
    return KernelSpec{"multiply", shape.items_m * shape.items_n,
                      define("real", kernel_type(type)) +
                          define({{"ITEMS_M", shape.items_m},
                                  {"ITEMS_N", shape.items_n},
                                  {"WORK", shape.work},
                                  {"DEPTH", shape.depth},
                                  {"PACK", shape.pack(type)},
                                  {"PACK_BYTES", shape.pack(type) * size_of(type)},
                                  {"SUBTRACTS", update.subtracts ? 1 : 0},
                                  {"A_DEEP", a.transposed ? 1 : 0},
                                  {"B_DEEP", b.transposed ? 0 : 1}})};
  });

  const Size tiles = shape.tiles(m, n);
  // The splits' sum replaces a whole buffer. Other results come from blocks with shorter sides.
  const bool may_split = !update.subtracts && c.offset == 0 && c.stride == m;
  const Size splits_wanted =
      may_split ? std::max<Size>(1, limits().compute_units * kGroupsPerUnit / tiles) : 1;
  const Size k_per_split =
      std::clamp(round_up(ceil_div(k, splits_wanted), shape.depth), kShortestSplit, kLongestSplit);
  const Size splits = ceil_div(k, k_per_split);
  const SharedBuffer partials =
      splits > 1 ? pool_.allocate(splits * m * n * size_of(type)) : nullptr;
  const Size groups = tiles * splits;
  const double group_work = static_cast<double>(shape.tile_size() * std::min(k, k_per_split));
  const Size per_launch =
      limits().compute_units * static_cast<Size>(std::max(1.0, kLaunchWorkPerUnit / group_work));
  for (Size first = 0; first < groups; first += per_launch) {
    if (first > 0) {
      wait();
      host().poll_interrupt();
    }
    launch(std::min(per_launch, groups - first),
           Arguments()
               .add(*a.buffer, a.offset, a.stride, *b.buffer, b.offset, b.stride,
                    partials ? *partials : *c.buffer, c.offset, c.stride, m, n, k, k_per_split,
                    first, update.is_symmetric && !partials ? 1 : 0)
               .moves(first == 0 ? bytes : 0));
  }
  if (partials) add_partials(type, *partials, splits, m * n, *c.buffer);
}

}  // namespace gpubase::gpu
