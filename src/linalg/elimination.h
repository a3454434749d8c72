#pragma once

#include <vector>

#include "linalg/compressed.h"

// The order and the pattern of a Cholesky factor whose first columns are sparse, and whose last
// ones are a dense corner.
namespace gpubase {

// Those of a symmetric matrix that may differ from 0, from either triangle, with the diagonal.
struct Entries {
  std::vector<SparseIndex> rows;
  std::vector<SparseIndex> columns;
};

// The items with the key k are from starts[k] to before starts[k + 1], in ascending order.
struct Buckets {
  std::vector<Size> starts;
  std::vector<Size> items;
};

Buckets bucket_by(const std::vector<SparseIndex>& keys, Size key_count);

struct Elimination {
  // Where each variable stands in the factor.
  std::vector<SparseIndex> places;
  // The sparse columns. Each has its rows in ascending order, from the diagonal on.
  std::vector<Size> starts;
  std::vector<SparseIndex> rows;
  // The column of each of those, and the same entries by their rows.
  std::vector<SparseIndex> columns;
  Buckets by_row;
  // The sparse columns by their distance from the corner in the elimination tree. Those at one
  // distance do not depend on each other.
  Buckets by_depth;
  // Where each of the matrix's entries is stored. The corner follows the sparse columns.
  std::vector<Size> slots;

  [[nodiscard]] Size order() const { return static_cast<Size>(places.size()); }
  [[nodiscard]] Size sparse_columns() const { return static_cast<Size>(starts.size()) - 1; }
  [[nodiscard]] Size corner() const { return order() - sparse_columns(); }
};

// The first `leading` variables make no fill among themselves, and go first. It throws if the plan
// and its numbers would need more than `most_bytes`.
Elimination plan_elimination(const Entries& entries, Size order, Size leading, Size most_bytes);

}  // namespace gpubase
