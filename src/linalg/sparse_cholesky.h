#pragma once

#include <optional>

#include "linalg/dense_corner.h"

namespace gpubase {

// The Cholesky factor of matrices with one pattern. The host has its sparse columns, and a device
// its dense corner. No result depends on the number of threads.
class SparseCholesky {
 public:
  // The CPU stands in for the `device` if the corner is small. The rest is as in
  // plan_elimination().
  SparseCholesky(Device& cpu, Device& device, Entries entries, Size order, Size leading,
                 Size most_bytes);

  // With a value for each of the entries. Returns whether the matrix is positive definite.
  bool factorise(const Vector& values);
  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  [[nodiscard]] Matrix solve(const Matrix& right) const;
  // The inverse at the matrix's own entries, by Takahashi's recurrence.
  void invert(Vector& selected);

  [[nodiscard]] Size corner() const { return plan_.corner(); }

 private:
  [[nodiscard]] Size depths() const { return static_cast<Size>(task_cuts_.size()); }
  template <class Task>
  void at_depth(Size depth, const Task& task) const;
  // Where the sparse column that has the position `at` has this row, at or after that position.
  [[nodiscard]] Size find_row(Size at, SparseIndex row) const;
  void eliminate(Size j);
  void invert_column(Size j);

  Elimination plan_;
  std::optional<DenseCorner> corner_;
  // For each depth, where its tasks begin and end among the columns of `by_depth`.
  std::vector<std::vector<Size>> task_cuts_;
  // At the plan's slots.
  Vector factor_;
  Vector inverse_;
  double log_determinant_ = 0;
};

}  // namespace gpubase
