#pragma once

#include <memory>

#include "linalg/host_dense.h"

namespace gpubase {

// What a window of warm-up found. The old position is shift + scales * (root * new position). The
// root is for the dense coordinates, and an empty one is the identity.
struct MetricChange {
  Vector shift;
  Vector scales;
  Matrix root;
};

// A chain works in coordinates where its posterior is near a standard normal. A point of the
// density is centre + root * position, where the root is a matrix for the first coordinates and
// diagonal for the rest.
class Metric {
 public:
  // Coordinates beyond `root` have the scale 1. Unless it `is_dense`, it keeps only the variances
  // of root * root'.
  Metric(Vector centre, const Matrix& root, bool is_dense);

  [[nodiscard]] Size size() const { return centre_.size(); }
  [[nodiscard]] Size dense_size() const { return root_->rows(); }

  void locate(const Vector& position, Vector& point) const;
  // From the gradient by the point to that by the position.
  void pull_back(const double* by_point, Vector& by_position) const;
  // Also moves a position and its gradient into the new coordinates.
  void adapt(const MetricChange& change, Vector& position, Vector& gradient);

 private:
  Vector centre_;
  // Shared among chains until one adapts it.
  std::shared_ptr<const Matrix> root_;
  Vector diagonal_;
};

}  // namespace gpubase
