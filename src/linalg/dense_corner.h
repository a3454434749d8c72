#pragma once

#include "linalg/device_dense.h"
#include "linalg/elimination.h"

namespace gpubase {

// The corner of a SparseCholesky, on a device. The "border" is the part of the sparse columns that
// lies in the corner's rows. Each vector below has an element for each of the plan's slots.
class DenseCorner {
 public:
  // It throws if the device has no room.
  DenseCorner(Device& device, const Elimination& plan);

  // From the factor's sparse columns and the matrix's own entries in the corner. Gives the
  // log-determinant of the Schur complement, or NaN if that is not positive definite.
  double factorise(const Vector& slots);
  [[nodiscard]] Matrix solve(const Matrix& right) const;
  // Gives the inverse at the corner's own entries, and its product with the border there.
  void invert(Vector& slots) const;

 private:
  void find_border(const Elimination& plan);
  void cut_border(const std::vector<SparseIndex>& starts);

  Device* device_;
  Size order_;
  Size sparse_entries_;
  // Its rows are the sparse columns.
  Compressed border_;
  Compressed transposed_border_;
  // The slot of each entry of those two.
  std::vector<SparseIndex> border_slots_;
  Expr border_places_;
  Expr transposed_places_;
  std::vector<GramPiece> columns_;
  std::vector<RowRange> pieces_;
  Array ones_;
  // The row and the column of each own entry.
  Expr own_rows_;
  Expr own_columns_;
  Array factor_;
};

}  // namespace gpubase
