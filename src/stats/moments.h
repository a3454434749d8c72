#pragma once

#include <functional>
#include <vector>

#include "core/backend.h"

namespace gpubase {

// Numbers to summarise. Where they are not in memory as a whole, as in R's `1:1e10`, `values` is
// null and `read(first, count)` gives a piece that lasts until the next read.
struct Sample {
  Size length = 0;
  Expr values;
  std::function<Expr(Size, Size)> read;
};

double sum(Backend& backend, const Sample& sample, bool skip_missing);
double pooled_variance(Backend& backend, const std::vector<Sample>& samples, bool skip_missing);

}  // namespace gpubase
