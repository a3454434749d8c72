#pragma once

#include <vector>

#include "linalg/host_dense.h"

namespace gpubase {

// BFGS's corrections to an information that is only near the curvature of a log-likelihood. They
// mend the few directions, such as those of rare terms or of outlying rows, in which it is far off.
class Secants {
 public:
  // The step from where the gradient is this. The product of `root` with its transpose is the
  // inverse of that information.
  [[nodiscard]] Vector step(Vector gradient, const Matrix& root) const {
    std::vector<double> shares(pairs_.size());
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      shares[i] = pairs_[i].step.dot(gradient) / pairs_[i].curvature;
      gradient -= shares[i] * pairs_[i].fall;
    }
    Vector step = root * (root.transpose() * gradient);
    for (std::size_t i = 0; i < pairs_.size(); ++i)
      step += (shares[i] - pairs_[i].fall.dot(step) / pairs_[i].curvature) * pairs_[i].step;
    return step;
  }

  // The gradient fell by `fall` over `step`.
  void learn(const Vector& step, const Vector& fall) {
    if (const double curvature = step.dot(fall); curvature > 0)
      pairs_.push_back({step, fall, curvature});
  }

 private:
  struct Pair {
    Vector step;
    Vector fall;
    double curvature;
  };

  std::vector<Pair> pairs_;
};

}  // namespace gpubase
