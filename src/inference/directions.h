#pragma once

#include "linalg/host_dense.h"

namespace gpubase {

// A metric for too many coordinates to learn all their correlations: a scale for each, and a few
// directions in which the scaled posterior is still much wider or narrower than a standard normal.
// docs/methods.md has the method.
struct DirectedMetric {
  Vector centre;
  Vector scales;
  // Orthonormal columns. A position grows along each by that share of itself.
  Matrix directions;
  Vector stretches;

  // Each takes columns.
  [[nodiscard]] Matrix points_at(const Matrix& positions) const;
  [[nodiscard]] Matrix positions_of(const Matrix& points) const;
  [[nodiscard]] Matrix by_points(const Matrix& by_positions) const;

  // Learns all anew from consecutive draws, with the gradients of the log density at them.
  void learn(const Matrix& points, const Matrix& gradients);
};

}  // namespace gpubase
