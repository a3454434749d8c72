#include "backend/cpu/linalg/tiled_product.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "backend/cpu/simd/simd.h"
#include "runtime/host.h"
#include "runtime/progress.h"

namespace gpubase::cpu {
namespace {

// A wider tile repays the packing of its factors better, and a narrower one gives each thread some.
constexpr Size kWidestTile = 8 * kPackedRows;
constexpr Size kTilesPerThread = 8;
constexpr Size kVectorTile = 2 * kKiB;
// The most multiply-adds of a step for each element of the result, and the least of a task.
constexpr Size kStepDepth = 8 * kPackedDepth;
constexpr Size kLeastTaskWork = Size{1} << 17;
// A result with so few elements is cut along the inner dimension, into parts that are then added.
constexpr Size kFewElements = 16 * kKiB;
constexpr Size kMostParts = 32;
constexpr Size kMostPartWork = Size{1} << 27;
// A smaller first factor is in the cache, where its copy costs little.
constexpr Size kLeastThin = Size{1} << 16;
constexpr std::size_t kCacheLine = 64;

template <class Real>
void run(const ProductTile<Real>& tile) {
  const std::size_t bytes = tile.scratch_elements() * sizeof(Real);
  std::size_t room = bytes + kCacheLine;
  // Not zeroed, which would take as long as a small product.
  const std::unique_ptr<std::byte[]> memory(new std::byte[room]);
  void* start = memory.get();
  auto* scratch = static_cast<Real*>(std::align(kCacheLine, bytes, start, room));
  if constexpr (std::is_same_v<Real, double>) {
    simd().multiply_doubles(tile, scratch);
  } else {
    simd().multiply_floats(tile, scratch);
  }
}

template <class Real>
ProductTile<Real> stretch_of(ProductTile<Real> whole, Size first, Size count) {
  whole.depth = std::min(count, whole.depth - first);
  whole.a = whole.a.at(0, first);
  whole.b_transposed = whole.b_transposed.at(0, first);
  whole.adds = whole.adds || first > 0;
  return whole;
}

template <class Real>
void multiply_in_parts(const ProductTile<Real>& whole, Size part_depth) {
  const Size size = whole.rows * whole.columns;
  const Size parts = ceil_div(whole.depth, part_depth);
  std::vector<Real> sums(parts * size);
  run_tasks(parts, [&](Size part) {
    ProductTile<Real> tile = stretch_of(whole, part * part_depth, part_depth);
    tile.c = &sums[part * size];
    tile.row_step = 1;
    tile.column_step = whole.rows;
    tile.adds = false;
    run(tile);
  });
  for (Size k = size; k < parts * size; k += size) {
    std::transform(&sums[k], &sums[k] + size, sums.begin(), sums.begin(), std::plus<>());
  }
  for (Size j = 0; j < whole.columns; ++j) {
    for (Size i = whole.is_lower ? j : 0; i < whole.rows; ++i) {
      Real& result = whole.c[i * whole.row_step + j * whole.column_step];
      result = (whole.adds ? result : 0) + sums[j * whole.rows + i];
    }
  }
}

template <class Real>
Size tile_side(const ProductTile<Real>& whole) {
  if (whole.is_vector) return whole.a.row_step == 1 ? kVectorTile : kPackedRows;
  const auto tiles = [&](Size side) {
    return ceil_div(whole.rows, side) * ceil_div(whole.columns, side) / (whole.is_lower ? 2 : 1);
  };
  const auto work = [&](Size side) {
    return std::min(side, whole.rows) * std::min(side, whole.columns) * whole.depth;
  };
  Size side = kWidestTile;
  while (side > kPackedRows && tiles(side) < kTilesPerThread * host().threads &&
         work(side / 2) >= kLeastTaskWork) {
    side /= 2;
  }
  return side;
}

template <class Real>
void multiply_tiles(const ProductTile<Real>& whole) {
  const Size side = tile_side(whole);
  const Size down = ceil_div(whole.rows, side);
  run_tasks(down * ceil_div(whole.columns, side), [&](Size index) {
    const Size row = index % down * side;
    const Size column = index / down * side;
    if (whole.is_lower && row < column) return;
    ProductTile<Real> tile = whole;
    tile.rows = std::min(side, whole.rows - row);
    tile.columns = std::min(side, whole.columns - column);
    tile.a = whole.a.at(row, 0);
    tile.b_transposed = whole.b_transposed.at(column, 0);
    tile.c += row * whole.row_step + column * whole.column_step;
    tile.is_lower = whole.is_lower && row == column;
    run(tile);
  });
}

template <class Real>
Factor<Real> factor_of(const MatrixView& view) {
  return {view.data<Real>(), view.row_step(), view.column_step()};
}

template <class Real>
void multiply_reals(const MatrixView& a, const MatrixView& b, const MatrixView& c, Update update) {
  if (c.rows == 1 && c.columns > 1) {
    return multiply_reals<Real>(b.transpose(), a.transpose(), c.transpose(), update);
  }
  const ProductTile<Real> whole{c.rows,
                                c.columns,
                                a.columns,
                                factor_of<Real>(a),
                                factor_of<Real>(b.transpose()),
                                c.data<Real>(),
                                c.row_step(),
                                c.column_step(),
                                c.columns == 1,
                                update.sign < 0 ? Real{-1} : Real{1},
                                update.sign != 0,
                                update.is_symmetric,
                                c.columns <= kThinColumns && !update.is_symmetric &&
                                    (!a.transposed || !b.transposed) &&
                                    a.rows * a.columns >= kLeastThin};
  const Size size = c.rows * c.columns;
  if (size == 0) return;
  const Size part_depth =
      std::clamp(ceil_div(whole.depth, kMostParts), std::max(kPackedDepth, kLeastTaskWork / size),
                 std::max(kPackedDepth, kMostPartWork / size));
  const bool has_parts = size <= kFewElements && whole.depth > part_depth;
  const Size step =
      has_parts ? kMostParts * part_depth : std::max(kStepDepth, kLeastTaskWork / size);
  for (Size first = 0; first < whole.depth; first += step) {
    if (first > 0) pause_between_pieces(nullptr);
    const ProductTile<Real> stretch = stretch_of(whole, first, step);
    if (has_parts) {
      multiply_in_parts(stretch, part_depth);
    } else {
      multiply_tiles(stretch);
    }
    Progress::advance(Progress::Unit::kMultiplyAdds, static_cast<double>(size * stretch.depth));
  }
}

}  // namespace

void multiply_in_tiles(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                       Update update) {
  if (type == DType::kFloat) return multiply_reals<float>(a, b, c, update);
  multiply_reals<double>(a, b, c, update);
}

}  // namespace gpubase::cpu
