#pragma once

#include "runtime/types.h"

namespace gpubase {

// All that a sampler knows of a posterior. Each call takes a column for each of `count` points, and
// reads the data once for all of them. A density that is not finite counts as 0.
class LogDensity {
 public:
  virtual ~LogDensity() = default;
  virtual void values(Size count, const double* points, double* results) = 0;
  // A column of `results` is the gradient and then the value.
  virtual void gradients(int count, const double* points, double* results) = 0;
};

}  // namespace gpubase
