#pragma once

#include "linalg/elimination.h"
#include "models/lasso/problem.h"

namespace gpubase::lasso {

enum class Measure : std::uint8_t { kSquared, kAbsolute, kDeviance, kClass, kArea };

// For each fold, from the rows' `held_out` predictors: the weighted sums of the loss and of its
// square. For the area under the ROC curve, the first is that times the fold's weight, and is NaN
// if the fold has one class.
Eigen::Array2Xd measure_folds(const Problem& problem, const Buckets& folds, Measure measure,
                              const Vector& held_out);

}  // namespace gpubase::lasso
