#pragma once

namespace gpubase {

// A log density and its gradient at several points, from one read of the data.
class GradientPass {
 public:
  virtual ~GradientPass() = default;
  // `points` has a column of coefficients for each of `count` chains. A column of `results` is
  // the gradient and then the log density.
  virtual void run(int count, const double* points, double* results) = 0;
};

}  // namespace gpubase
