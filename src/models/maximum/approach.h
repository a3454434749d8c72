#pragma once

#include <optional>
#include <vector>

#include "models/maximum/basis.h"

namespace gpubase {

struct Approach {
  Vector point;
  // How much lower the log-likelihood was at each point from which a step was taken.
  std::vector<double> shortfalls;
};

// With fewer coefficients, the information costs little more than the gradient.
constexpr Size kLeastApproachedCoefficients = 64;
// It takes at most so many steps over all the rows.
constexpr int kMostApproachSteps = 16;

// A point from which a Newton step should move no predictor by more than `move`. A sample of the
// rows gives the start and the information, and gradient passes do the rest. There is none where
// that would not pay, or at any doubt. The basis has not been changed yet.
std::optional<Approach> approach_maximum(const ModelData& data, const Basis& basis, double move);

}  // namespace gpubase
