#pragma once

#include "array/array.h"
#include "linalg/elimination.h"
#include "linalg/host_dense.h"

namespace gpubase {

// The Cholesky factor of matrices with one pattern. The host has its sparse columns, and a device
// its dense corner. No result depends on the number of threads.
class SparseCholesky {
 public:
  // The CPU stands in for the `device` if the corner is small.
  SparseCholesky(Device& cpu, Device& device, const Entries& entries, Size order, Size leading);

  // With a value for each of the entries. Returns whether the matrix is positive definite.
  bool factorise(const Vector& values);
  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  [[nodiscard]] Matrix solve(const Matrix& right) const;
  // The inverse at the matrix's own entries, by Takahashi's recurrence.
  Vector selected_inverse();

  [[nodiscard]] Size corner() const { return plan_.corner(); }
  [[nodiscard]] const Device& device() const { return *device_; }

 private:
  [[nodiscard]] Size depths() const { return static_cast<Size>(task_cuts_.size()); }
  template <class Task>
  void at_depth(Size depth, const Task& task) const;
  // Where the sparse column that has the position `at` has this row, at or after that position.
  [[nodiscard]] Size find_row(Size at, SparseIndex row) const;
  // Its elements are at the numbers of their rows in the whole factor.
  [[nodiscard]] Size corner_column(Size j) const;
  void eliminate(Size j);
  bool factorise_corner();
  void invert_column(Size j);

  Elimination plan_;
  Device* device_;
  // For each depth, where its tasks begin and end among the columns of `by_depth`.
  std::vector<std::vector<Size>> task_cuts_;
  // At the plan's slots: the matrix while it is factorised, and then its inverse.
  Vector work_;
  // The sparse columns of the factor.
  Vector factor_;
  Array corner_;
  double log_determinant_ = 0;
};

}  // namespace gpubase
