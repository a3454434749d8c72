#pragma once

#include <optional>
#include <vector>

#include "linalg/host_dense.h"
#include "linalg/sparse.h"
#include "models/design.h"
#include "models/family.h"

// The elastic net of all the rows, and of the rows outside each fold. Those are the "fits", and the
// first is that of all rows.
namespace gpubase::lasso {

struct Problem {
  // One of these is the matrix.
  Design design;
  std::optional<Sparse> sparse;

  // The normal, the logistic or the Poisson model.
  Family family;
  Vector y;
  Vector weights;
  // It may be empty, and is in a normal model.
  Vector offset;
  // The fit that leaves each row out, or 0 if there are no folds.
  std::vector<SparseIndex> folds;
  Size fits;

  bool has_intercept;
  bool standardises;
  double alpha;
  // Infinite for a column that is left out.
  Vector penalty_factors;

  [[nodiscard]] Size rows() const { return y.size(); }
  [[nodiscard]] Size columns() const { return penalty_factors.size(); }
  [[nodiscard]] bool is_linear() const { return family.distribution == families::NORMAL; }
  [[nodiscard]] bool is_used(Size row, Size fit) const { return fit == 0 || folds[row] != fit; }
};

}  // namespace gpubase::lasso
