#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "runtime/memory_pool.h"

namespace gpubase {

// A matrix inside a buffer, stored by columns, or the transpose of one.
struct MatrixView {
  const Buffer* buffer = nullptr;
  Size rows = 0;
  Size columns = 0;
  // Elements between the starts of two stored columns.
  Size stride = 0;
  Size offset = 0;
  bool transposed = false;

  static MatrixView dense(const Buffer& buffer, Size rows, Size columns) {
    return {&buffer, rows, columns, rows, 0, false};
  }

  [[nodiscard]] Size bytes(DType type) const { return rows * columns * size_of(type); }

  // BLAS libraries count in 32 bits.
  [[nodiscard]] bool fits_int() const {
    return std::max({rows, columns, stride}) <= std::numeric_limits<int>::max();
  }

  [[nodiscard]] MatrixView transpose() const {
    return {buffer, columns, rows, stride, offset, !transposed};
  }

  [[nodiscard]] MatrixView middle_rows(Size first, Size count) const {
    return {buffer, count, columns, stride, offset + first * (transposed ? stride : 1), transposed};
  }

  [[nodiscard]] MatrixView middle_columns(Size first, Size count) const {
    return transpose().middle_rows(first, count).transpose();
  }

  // `m` by `n` elements from [i, j] on.
  [[nodiscard]] MatrixView block(Size i, Size j, Size m, Size n) const {
    return middle_rows(i, m).middle_columns(j, n);
  }

  // Where the buffer's handle is an address.
  template <class Real>
  [[nodiscard]] Real* data() const {
    return static_cast<Real*>(buffer->handle) + offset;
  }

  // Elements between neighbours down a column, and along a row.
  [[nodiscard]] Size row_step() const { return transposed ? stride : 1; }
  [[nodiscard]] Size column_step() const { return transposed ? 1 : stride; }
};

// What a product does to its result.
struct Update {
  // 1 adds to what is there, -1 subtracts from it, and 0 replaces it.
  int sign = 0;
  // The second factor is the first one's transpose, and nothing above the diagonal is wanted.
  bool is_symmetric = false;

  // For the later stretches of the inner dimension.
  [[nodiscard]] Update continued() const { return {sign < 0 ? -1 : 1, is_symmetric}; }
};

inline double multiply_adds(const MatrixView& a, const MatrixView& b) {
  return static_cast<double>(a.rows) * static_cast<double>(a.columns) *
         static_cast<double>(b.columns);
}

// Halves a product's longest dimension until each piece is at most `most_work`, and calls
// multiply(a, b, c, update) on the pieces in order.
template <class Multiply>
void multiply_in_pieces(const MatrixView& a, const MatrixView& b, const MatrixView& c,
                        Update update, double most_work, const Multiply& multiply) {
  const Size k = a.columns;
  const Size extent = update.is_symmetric ? k : std::max({c.rows, c.columns, k});
  if (multiply_adds(a, b) <= most_work || extent == 1) return multiply(a, b, c, update);
  for (const auto& [first, count] :
       {std::pair<Size, Size>{0, extent / 2}, {extent / 2, extent - extent / 2}}) {
    if (extent == k) {
      multiply_in_pieces(a.middle_columns(first, count), b.middle_rows(first, count), c,
                         first == 0 ? update : update.continued(), most_work, multiply);
    } else if (extent == c.columns) {
      multiply_in_pieces(a, b.middle_columns(first, count), c.middle_columns(first, count), update,
                         most_work, multiply);
    } else {
      multiply_in_pieces(a.middle_rows(first, count), b, c.middle_rows(first, count), update,
                         most_work, multiply);
    }
  }
}

// One triangle of a square matrix. The other is never read, nor is a unit diagonal.
struct Triangle {
  MatrixView matrix;
  bool is_lower;
  bool is_unit = false;
};

// Rows of an LU factorisation. `buffer` holds, as LAPACK has them, the row that each row of the
// whole matrix was swapped with, in integers from 1. The part at hand starts at row `first`.
struct Pivots {
  const Buffer* buffer;
  Size first;
};

}  // namespace gpubase
