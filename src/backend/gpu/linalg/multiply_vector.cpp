#include "backend/gpu/linalg/multiply_vector.h"

#include <algorithm>

#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/add_partials.h"
#include "exec/pieces.h"
#include "runtime/progress.h"

namespace gpubase::gpu {
namespace {

// The stored columns that share one read of the vector.
constexpr Size kColumns = 4;
// A tall matrix has at least so many rows, and at least so many for each column.
constexpr Size kLeastRows = 256;
constexpr Size kLeastRowsPerColumn = 16;
// The turns of a work-item's loop. Fewer do not repay a group's closing sum, and more would round
// more, or leave too few groups.
constexpr Size kLeastTurns = 8;
constexpr Size kMostTurns = 512;
constexpr Size kVectorGroupsPerUnit = 8;

bool multiply_column(GpuDevice& gpu, DType type, const MatrixView& a, const MatrixView& b,
                     const Buffer& c) {
  const Size m = a.rows;
  const Size k = a.columns;
  const bool is_deep = a.transposed;
  const MatrixView stored = is_deep ? a.transpose() : a;
  if (!is_tall(stored.rows, stored.columns) || (!is_deep && k > kMostTurns)) return false;
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    return KernelSpec{"linalg/multiply_vector", group,
                      define("real", kernel_type(type)) +
                          define({{"DEEP", is_deep ? 1 : 0}, {"COLUMNS", kColumns}})};
  });
  const Size group = launch.group_size;
  const Size units = gpu.limits().compute_units;
  const Size tiles = ceil_div(m, is_deep ? kColumns : group);
  const Size turns = std::clamp(ceil_div(k * tiles, units * kVectorGroupsPerUnit * group),
                                kLeastTurns, kMostTurns);
  const Size k_per_split = is_deep ? turns * group : k;
  const Size splits = ceil_div(k, k_per_split);
  const Size result_bytes = m * size_of(type);
  const SharedBuffer partials = splits > 1 ? gpu.pool().allocate(splits * result_bytes) : nullptr;
  const Size groups = tiles * splits;
  const double group_work = multiply_adds(a, b) / static_cast<double>(groups);
  run_in_pieces(&gpu, groups, pace_for(gpu, type, group_work, units), [&](Size first, Size count) {
    launch(count, Arguments()
                      .add(*a.buffer, a.offset, a.stride, *b.buffer, b.offset, b.row_step(),
                           partials ? *partials : c, m, k, k_per_split, first)
                      .moves(first == 0 ? a.bytes(type) + b.bytes(type) + result_bytes : 0));
    Progress::advance(Progress::Unit::kMultiplyAdds, group_work * static_cast<double>(count));
  });
  if (partials) add_partials(gpu, type, *partials, splits, MatrixView::dense(c, m, 1));
  return true;
}

}  // namespace

bool is_tall(Size rows, Size columns) {
  return rows >= std::max(kLeastRows, kLeastRowsPerColumn * columns);
}

bool multiply_vector(GpuDevice& gpu, DType type, const MatrixView& a, const MatrixView& b,
                     const MatrixView& c) {
  if (c.offset != 0 || c.stride != c.rows) return false;
  return (b.columns == 1 && multiply_column(gpu, type, a, b, *c.buffer)) ||
         (a.rows == 1 && multiply_column(gpu, type, b.transpose(), a.transpose(), *c.buffer));
}

}  // namespace gpubase::gpu
