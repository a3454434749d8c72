#pragma once

#include <vector>

#include "linalg/compressed.h"
#include "linalg/device_dense.h"

namespace gpubase {

// The terms that share a grouping factor, in the caller's memory.
struct GroupFactor {
  Size levels;
  Size rows;
  // Each row's level, from 0.
  const SparseIndex* codes;
  // Host vectors, or scalars where they are constant.
  std::vector<Expr> columns;
  // Consecutive columns, which are correlated within a term.
  std::vector<Size> term_widths;

  [[nodiscard]] Size width() const { return static_cast<Size>(columns.size()); }
};

// The group of each row, on a device.
struct RowGroups {
  Array codes;
  Size count = 0;

  RowGroups() = default;
  RowGroups(Device& device, const SparseIndex* given, Size rows, Size groups)
      : codes(store(device, host_vector(given, DType::kInteger, rows))), count(groups) {}

  // Each row's element of those in `by_group` from `first` on.
  [[nodiscard]] Expr of_rows(const Array& by_group, Size first = 0) const;
  // The sums of each column of `values` times all the `factors`, which are scalars or stored.
  [[nodiscard]] Matrix sums(const Array& values, const std::vector<Expr>& factors = {}) const;
};

// A sum of vectors, which is stored whenever it would be too long for one kernel.
class VectorSum {
 public:
  explicit VectorSum(Device& device) : device_(device) {}
  void add(const Expr& term);
  [[nodiscard]] const Expr& total() const { return total_; }

 private:
  Device& device_;
  Expr total_;
  int terms_ = 0;
};

// The design Z of group terms, on a device. Its effects are laid out as CovarianceRoots says.
class LevelRows {
 public:
  LevelRows(Device& device, const std::vector<GroupFactor>& factors);

  [[nodiscard]] Device& device() const { return *levels_.front().codes.device; }
  [[nodiscard]] Size rows() const { return levels_.front().codes.length; }
  [[nodiscard]] const RowGroups& levels(Size factor) const { return levels_[factor]; }
  [[nodiscard]] const Expr& column(Size j) const { return columns_[j].values; }

  // Z and Z' times these.
  [[nodiscard]] Expr times(const Vector& effects) const;
  [[nodiscard]] Matrix sums(const Array& by_row) const;

 private:
  struct Column {
    Expr values;
    Size factor;
    Size first_effect;
  };

  std::vector<RowGroups> levels_;
  std::vector<Column> columns_;
  Size effects_ = 0;
};

}  // namespace gpubase
