#pragma once

#include <algorithm>
#include <utility>

#include "array/matrix_view.h"
#include "exec/pieces.h"

// What products and factorisations take besides their matrices.
namespace gpubase {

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
// multiply(a, b, c, update) on the pieces in order, with a pause between two.
template <class Multiply>
void multiply_in_pieces(Device* device, const MatrixView& a, const MatrixView& b,
                        const MatrixView& c, Update update, double most_work,
                        const Multiply& multiply) {
  const Size k = a.columns;
  const Size extent = update.is_symmetric ? k : std::max({c.rows, c.columns, k});
  if (multiply_adds(a, b) <= most_work || extent == 1) return multiply(a, b, c, update);
  for (const auto& [first, count] :
       {std::pair<Size, Size>{0, extent / 2}, {extent / 2, extent - extent / 2}}) {
    if (first > 0) pause_between_pieces(device);
    if (extent == k) {
      multiply_in_pieces(device, a.middle_columns(first, count), b.middle_rows(first, count), c,
                         first == 0 ? update : update.continued(), most_work, multiply);
    } else if (extent == c.columns) {
      multiply_in_pieces(device, a, b.middle_columns(first, count), c.middle_columns(first, count),
                         update, most_work, multiply);
    } else {
      multiply_in_pieces(device, a.middle_rows(first, count), b, c.middle_rows(first, count),
                         update, most_work, multiply);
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

// Complex numbers, with their real and imaginary parts apart. Null stands for imaginary zeros.
struct Planes {
  const Buffer* real;
  const Buffer* imaginary;
};

// One pass of Stockham's Fourier transform over `outer` blocks of `stride` by `length` numbers.
// With r = radix() and m = length / r, it transforms each x[q, p + m j] along j, multiplies result
// k by exp(-2 pi i p k / length), and writes it to y[q + stride k, p].
struct FourierPass {
  DType type;
  Size stride;
  Size length;
  Size outer;
  // The radix in two factors, of which the second is not the larger.
  Size first;
  Size second;
  // If the input of several passes is real, the first one's radix, and otherwise 1. The frequencies
  // that leave more than half of it as a remainder mirror the others, so that a back end may skip
  // them until the last pass writes both.
  Size period{1};

  [[nodiscard]] Size radix() const { return first * second; }
  [[nodiscard]] Size tasks_of_block() const { return stride * length / radix(); }
  [[nodiscard]] Size bytes() const {
    const Size planes = period == 1 ? 4 : length > radix() ? 2 : 3;
    return planes * stride * length * outer * size_of(type);
  }
};

}  // namespace gpubase
