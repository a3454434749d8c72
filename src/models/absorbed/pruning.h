#pragma once

#include "models/absorbed/panel.h"

namespace gpubase {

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
  // Whether each level of each factor in turn has any other rows.
  std::vector<bool> are_used;
};

// The rows that say nothing about the slopes, once the others among them are gone. `weights` may be
// null, and a row whose weight is 0 is gone already.
Dropped uninformative_rows(Panel& panel, const double* weights, const ResponseEnds& ends);

}  // namespace gpubase
