#pragma once

#include <utility>

#include "exec/host_memory.h"
#include "linalg/product.h"

namespace gpubase {

inline MatrixView layout_of(Size rows, Size columns, bool transposed) {
  // A vector is the same either way, and libraries are quicker when told so.
  if (!transposed || rows == 1 || columns == 1) return {nullptr, rows, columns, rows};
  return {nullptr, rows, columns, columns, 0, true};
}

// The blocks of the factors and of the result that one device works on.
struct Piece {
  MatrixView a;
  MatrixView b;
  MatrixView c;
  bool adds_c;

  explicit Piece(const Product& product)
      : a(layout_of(product.m, product.k, product.transpose_a)),
        b(layout_of(product.k, product.n, product.transpose_b)),
        c(layout_of(product.m, product.n, false)),
        adds_c(product.c != nullptr) {}

  void narrow(const Share& rows, const Share& columns, const Share& depth) {
    const Size m = c.rows;
    const Size n = c.columns;
    const Size k = a.columns;
    a = a.block(rows.first(m), depth.first(k), rows.count(m), depth.count(k));
    b = b.block(depth.first(k), columns.first(n), depth.count(k), columns.count(n));
    c = c.block(rows.first(m), columns.first(n), rows.count(m), columns.count(n));
  }
};

// A new matrix in the host's memory. Its pages are mapped as late as possible, when a device is
// busy.
class HostResult {
 public:
  HostResult(double* data, Size length) : data_(data), unprepared_(length) {}

  // Before several threads use it.
  void prepare() {
    if (unprepared_ > 0)
      prepare_pages(data_, std::exchange(unprepared_, 0) * size_of(DType::kDouble));
  }

  double* data() {
    prepare();
    return data_;
  }

 private:
  double* data_;
  Size unprepared_;
};

// Both take what does not fit on the device in tiles and panels.
// Into all of `result`.
void compute_piece(const Product& product, const Piece& piece, const Array& result);
// Into the piece's block of a matrix in the host's memory. The inner dimension is not empty.
void compute_piece(Device& device, const Product& product, const Piece& piece, HostResult& result);

}  // namespace gpubase
