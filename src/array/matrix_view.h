#pragma once

#include <algorithm>
#include <limits>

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

}  // namespace gpubase
