#include "models/groups/response_terms.h"

#include <cmath>
#include <utility>

#include "linalg/device_dense.h"
#include "models/backend.h"
#include "models/family_traits.h"

namespace gpubase {
namespace {

constexpr double kStep = 1e-3;

}  // namespace

ResponseTerms::ResponseTerms(Device& cpu, const Family& family, const Vector& y, Vector weights)
    : family_(family), y_(upload_matrix(cpu, y)), weights_(std::move(weights)) {}

Vector ResponseTerms::find(families::Quantity quantity, const Vector& eta, double auxiliary) const {
  Family family = family_;
  double precision = 1;
  (std::exchange(family.shared_count, 0) > 0 ? family.theta : precision) = std::exp(auxiliary);
  const Array predictors = store(*y_.device, host_vector(eta.data(), DType::kDouble, eta.size()));
  const Array found = find_quantity(family, quantity, predictors, y_);
  const double* values = MatrixView::dense(*found.buffer, eta.size(), 1).data<double>();
  return precision * weights_.cwiseProduct(Eigen::Map<const Vector>(values, eta.size()));
}

Vector ResponseTerms::values(const Vector& eta, double auxiliary) const {
  return -find(families::HALF_DEVIANCE, eta, auxiliary);
}

Vector ResponseTerms::scores(const Vector& eta, double auxiliary) const {
  return find(families::SCORE, eta, auxiliary);
}

Vector ResponseTerms::expected_curvatures(const Vector& eta, double auxiliary) const {
  return find(families::CURVATURE, eta, auxiliary);
}

Vector ResponseTerms::slopes_of(const std::function<Vector(const Vector&)>& f,
                                const Vector& eta) const {
  // The other links have their trouble at 0.
  const Vector steps = has_unitless_predictor(family_) ? Vector::Constant(eta.size(), kStep)
                                                       : Vector(kStep * eta.cwiseAbs());
  return slope_per_step([&](double count) { return f(eta + count * steps); }).cwiseQuotient(steps);
}

Vector ResponseTerms::curvatures(const Vector& eta, double auxiliary) const {
  const FamilyTraits traits = traits_of(family_);
  if (traits.is_canonical || traits.is_quadratic) return expected_curvatures(eta, auxiliary);
  return -slopes_of([&](const Vector& moved) { return scores(moved, auxiliary); }, eta);
}

Vector ResponseTerms::curvature_slopes(const Vector& eta, double auxiliary) const {
  if (traits_of(family_).is_quadratic) return Vector::Zero(eta.size());
  return slopes_of([&](const Vector& moved) { return curvatures(moved, auxiliary); }, eta);
}

}  // namespace gpubase
