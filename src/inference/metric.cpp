#include "inference/metric.h"

#include <utility>

namespace gpubase {

Metric::Metric(Vector centre, const Matrix& root, bool is_dense) : centre_(std::move(centre)) {
  if (is_dense) {
    root_ = std::make_shared<const Matrix>(root);
  } else {
    diagonal_ = root.rowwise().norm();
  }
}

void Metric::locate(const Vector& position, Vector& point) const {
  if (is_dense()) {
    point.noalias() = *root_ * position;
  } else {
    point = diagonal_.cwiseProduct(position);
  }
  point += centre_;
}

void Metric::pull_back(const double* by_point, Vector& by_position) const {
  const Eigen::Map<const Vector> gradient(by_point, size());
  if (is_dense()) {
    by_position.noalias() = root_->transpose() * gradient;
  } else {
    by_position = diagonal_.cwiseProduct(gradient);
  }
}

void Metric::adapt(const MetricChange& change, Vector& position, Vector& gradient) {
  Vector centre;
  locate(change.shift, centre);
  centre_ = centre;
  position = (position - change.shift).cwiseQuotient(change.scales);
  gradient = gradient.cwiseProduct(change.scales);
  if (!is_dense()) {
    diagonal_ = diagonal_.cwiseProduct(change.scales);
    return;
  }
  Matrix root = *root_ * change.scales.asDiagonal();
  if (change.root.size() > 0) {
    root = times(root, change.root);
    position = solve_upper(change.root, position);
    gradient = change.root.transpose() * gradient;
  }
  root_ = std::make_shared<const Matrix>(std::move(root));
}

}  // namespace gpubase
