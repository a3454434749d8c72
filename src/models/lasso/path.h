#pragma once

#include <string>

#include "models/lasso/measures.h"

namespace gpubase::lasso {

struct PathSettings {
  // In descending order. Without them, `count` fall geometrically to `least_ratio` of the first,
  // and the path may stop early.
  std::vector<double> lambdas;
  Size count;
  double least_ratio;
  Measure measure;
  // Whether the losses' squares are wanted too.
  bool by_rows;
};

struct Path {
  std::vector<double> lambdas;
  std::vector<double> intercepts;
  // The slopes of the fit to all rows that are not 0, lambda after lambda.
  std::vector<SparseIndex> counts;
  std::vector<SparseIndex> columns;
  std::vector<double> slopes;
  std::vector<double> deviance_ratios;
  double null_deviance = 0;
  // Those of measure_folds() for each lambda.
  std::vector<double> fold_losses;

  // Otherwise the path ends before a lambda that failed.
  bool converged = true;
  // Then there is no path. It counts from 0, and is a column whose squares no double can hold.
  Size unusable_column = -1;
  // Without an intercept, these are constant or have lost their variances to rounding.
  std::vector<SparseIndex> flat_columns;
  double tolerance = 0;
  Size passes = 0;
  std::string device;
};

// The CPU stands in for a device that cannot hold wide data.
Path fit_path(Device& cpu, Device& device, const Problem& problem, const PathSettings& settings);

}  // namespace gpubase::lasso
