#pragma once

#include "backend/cpu/simd/vector.h"

// A large matrix times a few columns. The matrix is read once, where it is.
namespace gpubase::cpu {
namespace {

template <class Real>
struct ThinProduct {
  using Lanes = decltype(load(static_cast<const Real*>(nullptr)));
  static constexpr Size kLanes = cpu::kLanes<Real>;
  // Columns of the matrix that are read side by side.
  static constexpr Size kStreams = 8;
  // Two rows' sums for so many columns of the result fill the registers.
  static constexpr Size kGroup = kWidth == 8 ? kThinColumns : kThinColumns / 2;

  // Adds some of the matrix's columns, which are contiguous, to the result.
  static void add_columns(const ProductTile<Real>& tile, Size first) {
    const Real* columns[kStreams];
    Real factors[kThinColumns][kStreams];
    for (Size k = 0; k < kStreams; ++k) {
      const bool is_inside = first + k < tile.depth;
      columns[k] = tile.a.at(0, is_inside ? first + k : first).data;
      for (Size j = 0; j < tile.columns; ++j)
        factors[j][k] = is_inside ? tile.sign * *tile.b_transposed.at(j, first + k).data : 0;
    }
    const Size whole = first + kStreams <= tile.depth ? tile.rows / kLanes * kLanes : 0;
    for (Size i = 0; i < whole; i += kLanes) {
      Lanes values[kStreams];
#pragma GCC unroll 8
      for (Size k = 0; k < kStreams; ++k) {
        values[k] = load(columns[k] + i);
        __builtin_prefetch(columns[k] + i + kStreams * tile.a.column_step);
      }
      for (Size j = 0; j < tile.columns; ++j) {
        Real* to = tile.c + j * tile.column_step + i;
        Lanes sum = load(to);
#pragma GCC unroll 8
        for (Size k = 0; k < kStreams; ++k) sum += values[k] * factors[j][k];
        store(to, sum);
      }
    }
    for (Size j = 0; j < tile.columns; ++j) {
      Real* to = tile.c + j * tile.column_step;
      for (Size k = 0; k < std::min(kStreams, tile.depth - first); ++k) {
        Size i = whole;
        for (; i + kLanes <= tile.rows; i += kLanes)
          store(to + i, load(to + i) + load(columns[k] + i) * factors[j][k]);
        for (; i < tile.rows; ++i) to[i] += columns[k][i] * factors[j][k];
      }
    }
  }

  // The products of two of the matrix's rows, which are contiguous, with some columns.
  template <Size kCount>
  static void add_dots(const ProductTile<Real>& tile, Size row, Size column) {
    const Real* upper = tile.a.at(row, 0).data;
    const Real* lower = tile.a.at(std::min(row + 1, tile.rows - 1), 0).data;
    const Real* factors[kCount];
    for (Size j = 0; j < kCount; ++j)
      factors[j] = tile.b_transposed.at(std::min(column + j, tile.columns - 1), 0).data;
    Lanes sums[kCount][2] = {};
    const Size whole = tile.depth / kLanes * kLanes;
    for (Size k = 0; k < whole; k += kLanes) {
      const Lanes first = load(upper + k);
      const Lanes second = load(lower + k);
      __builtin_prefetch(upper + k + 2 * tile.a.row_step);
      __builtin_prefetch(lower + k + 2 * tile.a.row_step);
#pragma GCC unroll 12
      for (Size j = 0; j < kCount; ++j) {
        const Lanes factor = load(factors[j] + k);
        sums[j][0] += first * factor;
        sums[j][1] += second * factor;
      }
    }
    Real lanes[kCount][2][kLanes];
#pragma GCC unroll 12
    for (Size j = 0; j < kCount; ++j) {
      store(lanes[j][0], sums[j][0]);
      store(lanes[j][1], sums[j][1]);
    }
    for (Size j = 0; j < std::min(kCount, tile.columns - column); ++j) {
      for (Size i = 0; i < std::min<Size>(2, tile.rows - row); ++i) {
        Real sum = 0;
        for (const Real lane : lanes[j][i]) sum += lane;
        for (Size k = whole; k < tile.depth; ++k)
          sum += (i == 0 ? upper : lower)[k] * factors[j][k];
        tile.c[(column + j) * tile.column_step + row + i] += tile.sign * sum;
      }
    }
  }

  static void multiply(const ProductTile<Real>& tile) {
    for (Size j = 0; j < tile.columns && !tile.adds; ++j)
      std::fill_n(tile.c + j * tile.column_step, tile.rows, Real{0});
    if (tile.a.row_step == 1) {
      for (Size first = 0; first < tile.depth; first += kStreams) add_columns(tile, first);
      return;
    }
    const auto add = tile.columns <= 4 ? add_dots<4> : add_dots<kGroup>;
    for (Size row = 0; row < tile.rows; row += 2) {
      for (Size column = 0; column < tile.columns; column += kGroup) add(tile, row, column);
    }
  }
};

}  // namespace
}  // namespace gpubase::cpu
