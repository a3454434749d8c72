#include "models/posterior.h"

#include <algorithm>

#include "exec/pieces.h"

namespace gpubase {
namespace {

constexpr Size kTaskPoints = 256;

}  // namespace

std::vector<double> Posterior::for_pass(Size count, const double* points) const {
  std::vector<double> parts(count * pass_size());
  for (Size k = 0; k < count; ++k) {
    std::copy_n(points + k * size(), pass_size(), parts.begin() + k * pass_size());
  }
  return parts;
}

Auxiliary::Terms Posterior::auxiliary_terms(const double* point) const {
  return auxiliary_ ? auxiliary_->terms_at(point[prior_.size()]) : Auxiliary::Terms{};
}

void Posterior::values(Size count, const double* points, double* results) {
  const std::vector<double> scores = data_.scores(for_pass(count, points), varies_theta());
  run_ranges(count, kTaskPoints, [&](Size first, Size some) {
    std::vector<double> unused_gradient(prior_.size());
    for (Size k = first; k < first + some; ++k) {
      const double* point = points + k * size();
      const Auxiliary::Terms terms = auxiliary_terms(point);
      results[k] = terms.precision * scores[k] + terms.rest +
                   prior_.add_gradient(point, unused_gradient.data());
    }
  });
}

void Posterior::gradients(int count, const double* points, double* results) {
  if (!pass_) pass_ = data_.gradient_pass(count, varies_theta());
  pass_results_.resize(count * (pass_size() + 1));
  pass_->run(count, for_pass(count, points).data(), pass_results_.data());
  const Size coefficients = prior_.size();
  for (int k = 0; k < count; ++k, points += size(), results += size() + 1) {
    const double* found = &pass_results_[k * (pass_size() + 1)];
    const double score = found[pass_size()];
    const Auxiliary::Terms terms = auxiliary_terms(points);
    for (Size j = 0; j < coefficients; ++j) results[j] = terms.precision * found[j];
    if (auxiliary_) {
      results[coefficients] =
          terms.rest_slope + (varies_theta() ? found[coefficients] : terms.precision_slope * score);
    }
    results[size()] = terms.precision * score + terms.rest + prior_.add_gradient(points, results);
  }
}

}  // namespace gpubase
