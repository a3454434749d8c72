#pragma once

#include <vector>

#include "linalg/compressed.h"
#include "linalg/eigen.h"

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
  std::vector<SparseIndex> starts;
  // Unlike a std::vector it starts unwritten, so the threads share the first touch of its memory.
  Eigen::Matrix<SparseIndex, Eigen::Dynamic, 1> items;
};

Buckets bucket_by(const SparseIndex* keys, Size count, Size key_count);
inline Buckets bucket_by(const std::vector<SparseIndex>& keys, Size key_count) {
  return bucket_by(keys.data(), static_cast<Size>(keys.size()), key_count);
}

struct Elimination {
  // Where each variable stands in the factor.
  std::vector<SparseIndex> places;
  // The sparse columns. Each has its rows in ascending order, from the diagonal on.
  std::vector<SparseIndex> starts;
  std::vector<SparseIndex> rows;
  // The column of each of those, and the same entries by their rows.
  std::vector<SparseIndex> columns;
  Buckets by_row;
  // The sparse columns by their distance from the corner in the elimination tree. Those at one
  // distance do not depend on each other.
  Buckets by_depth;
  // The matrix's own entries in the corner's lower triangle, counted from its start.
  Entries in_corner;
  // Where each of the matrix's entries is stored: in the sparse columns, or after them as those.
  std::vector<SparseIndex> slots;

  [[nodiscard]] Size order() const { return static_cast<Size>(places.size()); }
  [[nodiscard]] Size sparse_columns() const { return static_cast<Size>(starts.size()) - 1; }
  [[nodiscard]] Size corner() const { return order() - sparse_columns(); }
  [[nodiscard]] Size slot_count() const {
    return static_cast<Size>(rows.size() + in_corner.rows.size());
  }
};

// The first `leading` variables make no fill among themselves, and go first. It throws if the plan
// and its numbers would need more than `most_bytes`.
Elimination plan_elimination(Entries entries, Size order, Size leading, Size most_bytes);

}  // namespace gpubase
