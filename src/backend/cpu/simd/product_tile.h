#pragma once

#include <algorithm>

#include "runtime/types.h"

namespace gpubase::cpu {

// A packed block of the first factor stays in the second-level cache, and a panel of the second in
// the first-level one. Every instruction set's patch divides these.
constexpr Size kPackedRows = 96;
constexpr Size kPackedDepth = 256;
constexpr Size kWidestPatch = 8;
constexpr Size kThinColumns = 12;

template <class Real>
struct Factor {
  const Real* data;
  Size row_step;
  Size column_step;

  [[nodiscard]] Factor at(Size row, Size column) const {
    return {data + row * row_step + column * column_step, row_step, column_step};
  }
};

// One thread's part of a product: c = sign * a * b, plus the old c if it `adds`.
template <class Real>
struct ProductTile {
  Size rows;
  Size columns;
  Size depth;
  Factor<Real> a;
  Factor<Real> b_transposed;
  Real* c;
  // The first is 1 unless the whole product `is_vector`, which is to have one column.
  Size row_step;
  Size column_step;
  bool is_vector;
  Real sign;
  bool adds;
  // Nothing above the diagonal is wanted.
  bool is_lower;
  // The whole product has at most kThinColumns, so a copy of the first factor would not pay.
  bool is_thin;

  [[nodiscard]] Size scratch_elements() const {
    return is_vector
               ? rows
               : (kPackedRows + round_up(columns, kWidestPatch)) * std::min(depth, kPackedDepth);
  }
};

}  // namespace gpubase::cpu
