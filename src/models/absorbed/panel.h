#pragma once

#include <optional>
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

  // Calls visit(level) with each of the row's levels among the rest.
  template <class Visit>
  void each_other(Size row, const Visit& visit) const {
    for (auto factor = factors_.begin() + 1; factor != factors_.end(); ++factor)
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

// A level whose responses are all at most `low`, or all at least `high`, has an infinite effect.
struct ResponseEnds {
  // Null if no level can have one.
  const double* y;
  double low;
  double high;
};

struct Dropped {
  std::vector<SparseIndex> singletons;
  std::vector<SparseIndex> at_ends;
};

// The rows that say nothing about the slopes, once the others among them are gone. `weights` may be
// null, and a row whose weight is 0 is gone already.
Dropped uninformative_rows(Panel& panel, const double* weights, const ResponseEnds& ends);

}  // namespace gpubase
