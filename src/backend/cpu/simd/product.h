#pragma once

#include "backend/cpu/simd/thin_product.h"

// The matrix product of Goto and van de Geijn (2008). Blocks of both factors are copied into the
// order in which a small kernel reads them, and that keeps a patch of the result in registers.
namespace gpubase::cpu {
namespace {

// The patch fills the registers: 32 with AVX-512 and on Arm, and 16 elsewhere, of which SSE2 needs
// some for its products.
#ifdef __aarch64__
constexpr Size kPatchVectors = 3;
constexpr Size kPatchColumns = 8;
#else
constexpr Size kPatchVectors = kWidth == 2 ? 2 : 3;
constexpr Size kPatchColumns = kWidth == 8 ? 8 : 4;
#endif

template <class Real>
struct Product {
  using Lanes = decltype(load(static_cast<const Real*>(nullptr)));
  static constexpr Size kLanes = cpu::kLanes<Real>;
  static constexpr Size kPatchRows = kPatchVectors * kLanes;
  static_assert(kPackedRows % kPatchRows == 0 && kWidestPatch % kPatchColumns == 0);

  // Panels of `kSide` rows, each stored by columns. The last is padded with zeros.
  template <Size kSide>
  static void pack(const Factor<Real>& from, Size rows, Size depth, Real* to) {
    for (Size first = 0; first < rows; first += kSide) {
      const Size count = std::min(kSide, rows - first);
      for (Size k = 0; k < depth; ++k, to += kSide) {
        const Real* column = from.at(first, k).data;
        if (count == kSide && from.row_step == 1) {
          std::memcpy(to, column, kSide * sizeof(Real));
        } else {
#pragma GCC unroll 48
          for (Size i = 0; i < kSide; ++i) to[i] = i < count ? column[i * from.row_step] : 0;
        }
      }
    }
  }

  static void multiply_patch(const Real* a, const Real* b, Size depth, Real sign, bool adds,
                             Real* c, Size stride) {
    Lanes sums[kPatchColumns][kPatchVectors] = {};
#pragma GCC unroll 8
    for (Size j = 0; j < kPatchColumns; ++j) {
      __builtin_prefetch(c + j * stride, 1);
      __builtin_prefetch(c + j * stride + kPatchRows - 1, 1);
    }
#pragma GCC unroll 4
    for (Size k = 0; k < depth; ++k, a += kPatchRows, b += kPatchColumns) {
#pragma GCC unroll 8
      for (Size j = 0; j < kPatchColumns; ++j) {
#pragma GCC unroll 3
        for (Size i = 0; i < kPatchVectors; ++i) sums[j][i] += load(a + i * kLanes) * b[j];
      }
    }
#pragma GCC unroll 8
    for (Size j = 0; j < kPatchColumns; ++j) {
#pragma GCC unroll 3
      for (Size i = 0; i < kPatchVectors; ++i) {
        Real* to = c + j * stride + i * kLanes;
        store(to, (adds ? load(to) : Lanes{}) + sums[j][i] * sign);
      }
    }
  }

  // The packed rows from `top` on, by all the packed columns.
  static void multiply_packed(const ProductTile<Real>& tile, Size top, const Real* a, const Real* b,
                              Size depth, bool adds) {
    const Size end = std::min(tile.rows, top + kPackedRows);
    for (Size column = 0; column < tile.columns;
         column += kPatchColumns, b += kPatchColumns * depth) {
      const Size columns = std::min(kPatchColumns, tile.columns - column);
      for (Size row = top; row < end; row += kPatchRows) {
        if (tile.is_lower && row + kPatchRows <= column) continue;
        const Real* left = a + (row - top) * depth;
        Real* c = tile.c + column * tile.column_step + row;
        if (columns == kPatchColumns && row + kPatchRows <= end) {
          multiply_patch(left, b, depth, tile.sign, adds, c, tile.column_step);
          continue;
        }
        Real edge[kPatchColumns * kPatchRows];
        multiply_patch(left, b, depth, tile.sign, false, edge, kPatchRows);
        for (Size j = 0; j < columns; ++j, c += tile.column_step) {
          for (Size i = 0; i < std::min(kPatchRows, end - row); ++i) {
            c[i] = (adds ? c[i] : 0) + edge[j * kPatchRows + i];
          }
        }
      }
    }
  }

  static void multiply_matrix(const ProductTile<Real>& tile, Real* scratch) {
    for (Size first = 0; first < tile.depth; first += kPackedDepth) {
      const Size depth = std::min(kPackedDepth, tile.depth - first);
      Real* b = scratch + kPackedRows * depth;
      pack<kPatchColumns>(tile.b_transposed.at(0, first), tile.columns, depth, b);
      for (Size top = 0; top < tile.rows; top += kPackedRows) {
        pack<kPatchRows>(tile.a.at(top, first), std::min(kPackedRows, tile.rows - top), depth,
                         scratch);
        multiply_packed(tile, top, scratch, b, depth, tile.adds || first > 0);
      }
    }
  }

  static Real dot(const Real* a, const Real* b, Size count) {
    constexpr Size kRuns = 4;
    Lanes sums[kRuns] = {};
    Size k = 0;
    for (; k + kRuns * kLanes <= count; k += kRuns * kLanes) {
#pragma GCC unroll 4
      for (Size r = 0; r < kRuns; ++r)
        sums[r] += load(a + k + r * kLanes) * load(b + k + r * kLanes);
    }
    const Lanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    Real sum = 0;
    for (Size lane = 0; lane < kLanes; ++lane) sum += all[lane];
    for (; k < count; ++k) sum += a[k] * b[k];
    return sum;
  }

  // With one column, each element of `a` is used once, so it is not worth a copy.
  static void multiply_vector(const ProductTile<Real>& tile, Real* sums) {
    const Factor<Real>& b = tile.b_transposed;
    if (tile.a.column_step == 1 && b.column_step == 1) {
      for (Size i = 0; i < tile.rows; ++i) sums[i] = dot(tile.a.at(i, 0).data, b.data, tile.depth);
    } else {
      for (Size i = 0; i < tile.rows; ++i) sums[i] = 0;
      const Size whole = tile.a.row_step == 1 ? tile.rows / kLanes * kLanes : 0;
      for (Size k = 0; k < tile.depth; ++k) {
        const Real* column = tile.a.at(0, k).data;
        const Real factor = *b.at(0, k).data;
        for (Size i = 0; i < whole; i += kLanes)
          store(sums + i, load(sums + i) + load(column + i) * factor);
        for (Size i = whole; i < tile.rows; ++i) sums[i] += column[i * tile.a.row_step] * factor;
      }
    }
    for (Size i = 0; i < tile.rows; ++i) {
      Real& result = tile.c[i * tile.row_step];
      result = (tile.adds ? result : 0) + sums[i] * tile.sign;
    }
  }

  static void multiply(const ProductTile<Real>& tile, Real* scratch) {
    if (tile.is_vector) return multiply_vector(tile, scratch);
    if (!tile.is_thin) return multiply_matrix(tile, scratch);
    ThinProduct<Real>::multiply(tile);
  }
};

}  // namespace
}  // namespace gpubase::cpu
