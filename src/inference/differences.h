#pragma once

#include <functional>
#include <utility>

#include "inference/objective.h"

namespace gpubase {

using ValueAt = std::function<double(const Vector&)>;

// A function of which only values can be had. Each parameter's step follows the curvature along it,
// so its scale does not matter. No point outside the box is tried.
class Differenced final : public Objective {
 public:
  Differenced(ValueAt value_at, Box box)
      : value_at_(std::move(value_at)),
        box_(std::move(box)),
        steps_(Vector::Zero(box_.least.size())) {}

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;
  Matrix hessian(const Vector& point) override;

 private:
  [[nodiscard]] Size size() const { return steps_.size(); }

  ValueAt value_at_;
  Box box_;
  // The last ones, or 0.
  Vector steps_;
};

// Whether the gradient agrees with differences of the values, along a few directions that together
// move every parameter. The parameters change the function about equally over their `scales`.
bool has_right_gradient(LogDensity& function, const Vector& point, const Vector& scales,
                        const Box& box);

}  // namespace gpubase
