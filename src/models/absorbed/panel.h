#pragma once

#include <vector>

#include "linalg/elimination.h"

namespace gpubase {

// The factors whose effects a model absorbs. The first has the most levels, and is eliminated. The
// levels of the others are numbered in turn, and are the "rest".
class Panel {
 public:
  struct Factor {
    // In the caller's memory. They count from 1, so that the level 0 has no rows.
    const SparseIndex* codes;
    Size levels;
    // Where its levels start among the rest.
    Size first = 0;
  };

  Panel(Size rows, std::vector<Factor> factors);

  [[nodiscard]] Size rows() const { return rows_; }
  [[nodiscard]] const std::vector<Factor>& factors() const { return factors_; }
  [[nodiscard]] Size first_levels() const { return factors_.front().levels; }
  [[nodiscard]] Size rest_levels() const { return rest_levels_; }
  [[nodiscard]] Size others() const { return static_cast<Size>(factors_.size()) - 1; }

  // Calls visit(level) with each of the row's levels among the rest, from some factor on.
  template <class Visit>
  void each_other(Size row, const Visit& visit, Size from = 1) const {
    for (auto factor = factors_.begin() + from; factor != factors_.end(); ++factor)
      visit(factor->first + factor->codes[row]);
  }

  // The rows of each level, for at least the first `count` factors.
  const std::vector<Buckets>& buckets(Size count);
  const std::vector<Buckets>& buckets() { return buckets(others() + 1); }

 private:
  Size rows_;
  std::vector<Factor> factors_;
  Size rest_levels_ = 0;
  std::vector<Buckets> buckets_;
};

}  // namespace gpubase
