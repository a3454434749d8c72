#include <algorithm>
#include <array>
#include <cmath>

#include "backend/cpu/array/evaluate.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

// A task takes the pairs of two blocks of rows, whose totals stay in the first-level cache.
constexpr Size kRows = 32;
// The columns between two visits to a total.
constexpr Size kColumns = 4;

// The columns are added in order, as stats does, but in doubles also for floats.
template <class Real, class Add>
void add_up_pairs(const MatrixView& matrix, Real* result, bool takes_root, const Add& add) {
  const Size rows = matrix.rows;
  const Size blocks = ceil_div(rows, kRows);
  run_tasks(blocks * blocks, [&](Size task) {
    const Size top = task % blocks * kRows;
    const Size left = task / blocks * kRows;
    if (top < left) return;
    using Block = std::array<double, kRows>;
    std::array<Block, kRows> totals{};
    for (Size first = 0; first < matrix.columns; first += kColumns) {
      // Loops of a fixed length are vectorised. The zeros beyond the matrix add nothing.
      std::array<Block, kColumns> down{};
      std::array<Block, kColumns> across{};
      for (Size k = 0; k < std::min(kColumns, matrix.columns - first); ++k) {
        const Real* column = matrix.data<Real>() + (first + k) * matrix.stride;
        std::copy_n(column + top, std::min(kRows, rows - top), down[k].begin());
        std::copy_n(column + left, std::min(kRows, rows - left), across[k].begin());
      }
      for (Size j = 0; j < kRows; ++j) {
        for (Size i = 0; i < kRows; ++i) {
          double total = totals[j][i];
#pragma GCC unroll 4
          for (Size k = 0; k < kColumns; ++k) total = add(total, down[k][i] - across[k][j]);
          totals[j][i] = total;
        }
      }
    }
    for (Size j = left; j < std::min(left + kRows, rows); ++j) {
      const Size start = j * (2 * rows - j - 1) / 2 - j - 1;
      for (Size i = std::max(top, j + 1); i < std::min(top + kRows, rows); ++i) {
        const double total = totals[j - left][i - top];
        result[start + i] = static_cast<Real>(takes_root ? std::sqrt(total) : total);
      }
    }
  });
}

template <class Real>
void distances_in(DistanceMetric metric, const MatrixView& matrix, Real* result) {
  switch (metric) {
    case DistanceMetric::kEuclidean:
      return add_up_pairs(matrix, result, true,
                          [](double sum, double gap) { return sum + gap * gap; });
    case DistanceMetric::kManhattan:
      return add_up_pairs(matrix, result, false,
                          [](double sum, double gap) { return sum + std::abs(gap); });
    case DistanceMetric::kMaximum:
      return add_up_pairs(matrix, result, false,
                          [](double most, double gap) { return std::max(most, std::abs(gap)); });
  }
}

}  // namespace

void distances(DistanceMetric metric, DType type, const MatrixView& matrix, void* result) {
  if (type == DType::kFloat) return distances_in(metric, matrix, static_cast<float*>(result));
  distances_in(metric, matrix, static_cast<double*>(result));
}

}  // namespace gpubase::cpu
