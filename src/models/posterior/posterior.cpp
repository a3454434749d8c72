#include "models/posterior/posterior.h"

#include "exec/pieces.h"

namespace gpubase {
namespace {

constexpr Size kTaskPoints = 256;
// Then the difference between two points' log posteriors is within 1e-4.
constexpr double kMostError = 5e-5;

}  // namespace

AuxiliaryTerms Posterior::auxiliary_terms(const double* point) const {
  return auxiliary_ ? auxiliary_->terms_at(data_.family(), point[prior_.size()])
                    : AuxiliaryTerms{1, 0, 0, 0};
}

Matrix Posterior::likelihoods(Size count, const double* points, const InFloats& in_floats,
                              const InDoubles& in_doubles) {
  const Matrix parts = Eigen::Map<const Matrix>(points, size(), count).topRows(data_.parameters());
  if (!in_floats) return in_doubles(parts);
  Anchor::Results results = in_floats(parts);
  std::vector<Size> refused;
  for (Size k = 0; k < count; ++k) {
    const double precision =
        auxiliary_ && !passes_auxiliary() ? auxiliary_terms(points + k * size()).precision : 1;
    if (!(precision * results.errors[k] <= kMostError)) refused.push_back(k);
  }
  const auto again = static_cast<Size>(refused.size());
  anchor_->record(count - again, again);
  if (again > 0) {
    Matrix some(data_.parameters(), again);
    for (Size k = 0; k < again; ++k) some.col(k) = parts.col(refused[k]);
    const Matrix exact = in_doubles(some);
    for (Size k = 0; k < again; ++k) results.columns.col(refused[k]) = exact.col(k);
  }
  return std::move(results.columns);
}

void Posterior::values(Size count, const double* points, double* results) {
  InFloats in_floats;
  if (anchor_ != nullptr && anchor_->is_worth_trying())
    in_floats = [&](const Matrix& parts) { return anchor_->values(count, parts.data()); };
  const Matrix passed = likelihoods(count, points, in_floats, [&](const Matrix& parts) -> Matrix {
    return to_eigen(data_.values(from_eigen(parts))).transpose();
  });
  run_ranges(count, kTaskPoints, [&](Size first, Size some) {
    std::vector<double> unused_gradient(prior_.size());
    for (Size k = first; k < first + some; ++k) {
      const double* point = points + k * size();
      const AuxiliaryTerms terms = auxiliary_terms(point);
      results[k] = terms.precision * passed(0, k) + terms.rest +
                   prior_.add_gradient(point, unused_gradient.data());
    }
  });
}

Matrix Posterior::likelihood_gradients(int count, const double* points) {
  if (chains_ == 0) {
    chains_ = count;
    if (anchor_ != nullptr) float_passes_ = anchor_->gradient_passes(count);
    if (anchor_ != nullptr && float_passes_.empty()) anchor_->give_up();
  }
  InFloats in_floats;
  if (anchor_ != nullptr && anchor_->is_worth_trying()) {
    in_floats = [&](const Matrix& parts) {
      return anchor_->gradients(float_passes_, count, parts.data());
    };
  }
  return likelihoods(count, points, in_floats, [&](const Matrix& parts) {
    if (!pass_) pass_ = data_.gradient_pass(data_.regression(), chains_);
    Matrix found(data_.parameters() + 1, parts.cols());
    pass_->run(static_cast<int>(parts.cols()), parts.data(), found.data());
    return found;
  });
}

void Posterior::gradients(int count, const double* points, double* results) {
  const Matrix passed = likelihood_gradients(count, points);
  for (int k = 0; k < count; ++k) {
    finish_posterior(prior_, auxiliary_ ? &*auxiliary_ : nullptr, data_.family(),
                     points + k * size(), &passed(0, k), results + k * (size() + 1));
  }
}

}  // namespace gpubase
