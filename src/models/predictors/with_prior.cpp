#include "models/predictors/with_prior.h"

#include <cmath>
#include <utility>

namespace gpubase {

WithPrior::WithPrior(std::unique_ptr<Objective> likelihood, Prior prior, Matrix subjects,
                     Size first_ordered, Size ordered)
    : likelihood_(std::move(likelihood)),
      prior_(std::move(prior)),
      subjects_(std::move(subjects)),
      first_step_(first_ordered + 1),
      end_of_steps_(first_ordered + ordered) {}

Matrix WithPrior::parameters_of(Size count, const double* points) const {
  Matrix parameters = Eigen::Map<const Matrix>(points, size(), count);
  for (Size j = first_step_; j < end_of_steps_; ++j)
    parameters.row(j) = parameters.row(j - 1).array() + parameters.row(j).array().exp();
  return parameters;
}

double WithPrior::add_prior(const double* point, const Vector& parameters, Vector& gradient) const {
  const Vector subjects = subjects_ * parameters;
  Vector slopes = Vector::Zero(subjects.size());
  double value = prior_.add_gradient(subjects.data(), slopes.data());
  gradient += subjects_.transpose() * slopes;
  for (Size j = first_step_; j < end_of_steps_; ++j) value += point[j];
  return value;
}

void WithPrior::pull_back(const double* point, double* derivatives) const {
  for (Size j = end_of_steps_ - 1; j >= first_step_; --j) {
    derivatives[j - 1] += derivatives[j];
    derivatives[j] *= std::exp(point[j]);
  }
}

void WithPrior::values(Size count, const double* points, double* results) {
  const Matrix parameters = parameters_of(count, points);
  std::fill_n(results, count, 0.0);
  if (likelihood_) likelihood_->values(count, parameters.data(), results);
  Vector unused = Vector::Zero(size());
  for (Size k = 0; k < count; ++k)
    results[k] += add_prior(points + k * size(), parameters.col(k), unused);
}

void WithPrior::gradients(int count, const double* points, double* results) {
  const Matrix parameters = parameters_of(count, points);
  std::fill_n(results, count * (size() + 1), 0.0);
  if (likelihood_) likelihood_->gradients(count, parameters.data(), results);
  for (int k = 0; k < count; ++k, points += size(), results += size() + 1) {
    Vector gradient = Eigen::Map<const Vector>(results, size());
    results[size()] += add_prior(points, parameters.col(k), gradient);
    std::copy_n(gradient.data(), size(), results);
    pull_back(points, results);
    for (Size j = first_step_; j < end_of_steps_; ++j) results[j] += 1;
  }
}

Matrix WithPrior::hessian(const Vector& point) {
  const Vector parameters = parameters_of(1, point.data());
  Vector roots = subjects_ * parameters;
  for (Size j = 0; j < roots.size(); ++j) roots[j] = std::sqrt(prior_.precision(j, roots[j]));
  Matrix found = -cross_product(roots.asDiagonal() * subjects_);
  if (likelihood_) found += likelihood_->hessian(parameters);
  if (first_step_ >= end_of_steps_) return found;
  for (int side = 0; side < 2; ++side) {
    for (Size j = 0; j < size(); ++j) pull_back(point.data(), &found(0, j));
    found.transposeInPlace();
  }
  Vector gradient(size() + 1);
  gradients(1, point.data(), gradient.data());
  for (Size j = first_step_; j < end_of_steps_; ++j) found(j, j) += gradient[j] - 1;
  return found;
}

Size WithPrior::hessian_cost(Size parameters) const {
  return likelihood_ ? likelihood_->hessian_cost(parameters) : 1;
}

}  // namespace gpubase
