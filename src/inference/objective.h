#pragma once

#include "inference/log_density.h"
#include "linalg/host_dense.h"

namespace gpubase {

// A function with derivatives at any point, which climb() maximises.
class Objective : public LogDensity {
 public:
  virtual Matrix hessian(const Vector& point) = 0;
  // About how many gradients take as long as a Hessian of so many parameters.
  [[nodiscard]] virtual Size hessian_cost(Size parameters) const { return parameters; }
  // Tolerances are shares of the value, or of this if its terms cancel to less.
  [[nodiscard]] virtual double least_magnitude() const { return 0; }
};

// The least and greatest value of each parameter, which may be infinite or equal.
struct Box {
  Vector least;
  Vector greatest;

  [[nodiscard]] Vector clamp(const Vector& point) const {
    return point.cwiseMax(least).cwiseMin(greatest);
  }
  [[nodiscard]] bool contains(const Vector& point) const { return clamp(point) == point; }
};

}  // namespace gpubase
