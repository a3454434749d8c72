#pragma once

#include <utility>
#include <vector>

#include "inference/log_density.h"

namespace gpubase {

// A parameter with a least value, and perhaps a greatest. Samplers move a free number in its place:
// the logarithm of its distance from the least, or the logit of its place between the two.
struct Bound {
  Size parameter;
  double least;
  double greatest;

  [[nodiscard]] double value(double free) const;
};

// The density of the free numbers, which includes the Jacobian.
class Unbounded final : public LogDensity {
 public:
  Unbounded(LogDensity& bounded, Size size, std::vector<Bound> bounds)
      : bounded_(bounded), size_(size), bounds_(std::move(bounds)) {}

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;
  // Turns a column of `count` draws for each free number into those of its parameter.
  void restore(Size count, double* draws) const;

 private:
  const double* to_parameters(Size count, const double* points);

  LogDensity& bounded_;
  Size size_;
  std::vector<Bound> bounds_;
  std::vector<double> parameters_;
};

}  // namespace gpubase
