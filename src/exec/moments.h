#pragma once

#include <functional>
#include <vector>

#include "array/backend.h"
#include "exec/merge.h"
#include "exec/team.h"

namespace gpubase {

// What to learn about some numbers, once they are divided by 2 to the `power`.
struct Measure {
  Statistic statistic;
  int power = 0;
};

// Numbers to summarise, in one of three forms.
struct Sample {
  Size length = 0;
  Expr values;
  // They are not in memory as a whole, as with R's `1:1e10`. read(first, count) gives a piece that
  // lasts until the next read.
  std::function<Expr(Size, Size)> read;
  // They are on a cluster's workers.
  std::function<Summaries(const Measure&)> ask;
};

// A summary for each sample, those in memory first. The team may be empty if all are elsewhere.
Summaries summarise(const Team& team, const std::vector<Sample>& samples, const Measure& measure);

double sum(const Team& team, const Sample& sample, bool skip_missing);
double pooled_variance(const Team& team, const std::vector<Sample>& samples, bool skip_missing);

}  // namespace gpubase
