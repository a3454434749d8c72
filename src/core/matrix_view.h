#pragma once

#include <algorithm>
#include <limits>

#include "core/memory_pool.h"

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
};

}  // namespace gpubase
