#include "inference/metric.h"

#include <utility>

namespace gpubase {

Metric::Metric(Vector centre, const Matrix& root, bool is_dense)
    : centre_(std::move(centre)),
      root_(std::make_shared<const Matrix>(is_dense ? root : Matrix())),
      diagonal_(Vector::Ones(size() - dense_size())) {
  if (!is_dense) diagonal_.head(root.rows()) = root.rowwise().norm();
}

void Metric::locate(const Vector& position, Vector& point) const {
  const Size rest = diagonal_.size();
  point.resize(size());
  point.head(dense_size()).noalias() = *root_ * position.head(dense_size());
  point.tail(rest) = diagonal_.cwiseProduct(position.tail(rest));
  point += centre_;
}

void Metric::pull_back(const double* by_point, Vector& by_position) const {
  const Eigen::Map<const Vector> gradient(by_point, size());
  const Size rest = diagonal_.size();
  by_position.resize(size());
  by_position.head(dense_size()).noalias() = root_->transpose() * gradient.head(dense_size());
  by_position.tail(rest) = diagonal_.cwiseProduct(gradient.tail(rest));
}

void Metric::adapt(const MetricChange& change, Vector& position, Vector& gradient) {
  Vector centre;
  locate(change.shift, centre);
  centre_ = centre;
  position = (position - change.shift).cwiseQuotient(change.scales);
  gradient = gradient.cwiseProduct(change.scales);
  diagonal_ = diagonal_.cwiseProduct(change.scales.tail(diagonal_.size()));
  const Size dense = dense_size();
  Matrix root = *root_ * change.scales.head(dense).asDiagonal();
  if (change.root.size() > 0) {
    root = times(root, change.root);
    position.head(dense) = solve_upper(change.root, position.head(dense));
    gradient.head(dense) = Vector(change.root.transpose() * gradient.head(dense));
  }
  root_ = std::make_shared<const Matrix>(std::move(root));
}

}  // namespace gpubase
