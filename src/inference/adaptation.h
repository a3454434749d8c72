#pragma once

#include <optional>
#include <vector>

#include "linalg/host_dense.h"

namespace gpubase {

// The windows of warm-up draws from which a metric is learnt, on Stan's schedule. Each begins where
// the one before it ends, and is twice as long.
struct Windows {
  Size first;
  std::vector<Size> ends;

  // Gradients say much after a few draws, so the windows of a metric that uses them start sooner.
  Windows(Size warmup, bool uses_gradients);
  [[nodiscard]] Size longest() const;
  // 0 if there is none.
  [[nodiscard]] Size end_after(Size iteration) const;
};

// The old position is shift + scales * (root * new position). The root is for the dense
// coordinates, and an empty one is the identity.
struct MetricChange {
  Vector shift;
  Vector scales;
  Matrix root;
};

// If a window's positions are clearly not standard normal, what would make them so. `dense_draws`
// has a column for each, with the coordinates that also get correlations.
std::optional<MetricChange> estimate_change(const Vector& means, const Vector& variances,
                                            const Matrix& dense_draws);

}  // namespace gpubase
