#pragma once

#include <cstdint>
#include <functional>

#include "inference/objective.h"

namespace gpubase {

struct ClimbSettings {
  int most_iterations;
  // It ends when a step would gain less than this share of the value.
  double tolerance;
  // The Hessian near the start, or empty. If it is given, none is taken at the end.
  Matrix known_hessian{};
  // Gets each iteration's value.
  std::function<void(double)> report = [](double) {};
};

struct Summit {
  enum class Outcome : std::uint8_t {
    kConverged,
    kOutOfIterations,
    kStalled,  // no step gains, although the gradient says that one should
    kUnbounded,
  };

  Vector point;
  double value;
  Vector gradient;
  Matrix hessian{};
  Outcome outcome = Outcome::kOutOfIterations;
  int iterations = 0;
  int evaluations = 0;
};

// Newton's method within a box, with BFGS updates between exact Hessians. The value and the
// gradient must be finite at the start.
Summit climb(Objective& objective, const Vector& start, const Box& box,
             const ClimbSettings& settings);

}  // namespace gpubase
