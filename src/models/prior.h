#pragma once

#include <vector>

#include "runtime/types.h"

namespace gpubase {

// Independent normal or Student t priors, one for each coefficient. An infinite scale is flat, and
// infinite degrees of freedom are normal.
struct Prior {
  std::vector<double> location;
  std::vector<double> scale;
  std::vector<double> freedom;
  // The prior of coefficient `centred`, unless that is -1, is on centre . coefficients instead.
  Size centred = -1;
  std::vector<double> centre;
  // Multiplies the log density. Beside a likelihood of dispersion 1, it stands for the dispersion.
  double weight = 1;

  [[nodiscard]] Size size() const { return static_cast<Size>(location.size()); }
  // What prior j is a distribution of.
  [[nodiscard]] double subject(Size j, const double* coefficients) const;
  // Minus the slope of prior j's log density over the distance from its location. For a normal that
  // is the curvature; for a t it stays positive in the tails, where the curvature does not.
  [[nodiscard]] double precision(Size j, double subject) const;
  // Returns the log density, up to a constant, and adds its gradient.
  double add_gradient(const double* coefficients, double* gradient) const;
};

}  // namespace gpubase
