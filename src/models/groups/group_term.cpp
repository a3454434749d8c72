#include "models/groups/group_term.h"

#include <cmath>

namespace gpubase {
namespace {

constexpr double kLkjShape = 2;

}  // namespace

Covariance::Covariance(const GroupTerm& term, const double* free)
    : term_(term),
      free_(free),
      deviations_(term.columns),
      root_(Matrix::Zero(term.columns, term.columns)) {
  const double* partial = free + term.columns;
  for (Size i = 0; i < term.columns; ++i) {
    double rest = deviations_[i] = std::exp(free[i]);
    for (Size j = 0; j < i; ++j, ++partial) {
      root_(i, j) = rest * std::tanh(*partial);
      rest /= std::cosh(*partial);
    }
    root_(i, i) = rest;
  }
}

void Covariance::report(double* to) const {
  to = std::copy_n(deviations_.data(), term_.columns, to);
  for (Size i = 0; i < term_.columns; ++i) {
    for (Size j = 0; j < i; ++j)
      *to++ = root_.row(i).dot(root_.row(j)) / deviations_[i] / deviations_[j];
  }
}

double Covariance::pull_back(const Matrix& by_root, double* gradient) const {
  const Size size = term_.columns;
  std::fill_n(gradient, size, 0.0);
  double log_prior = term_.prior.add_gradient(deviations_.data(), gradient);
  for (Size i = 0, at = size; i < size; ++i) {
    double later = by_root.row(i).head(i + 1).dot(root_.row(i).head(i + 1));
    log_prior += free_[i];
    gradient[i] = gradient[i] * deviations_[i] + 1 + later;
    double rest = deviations_[i];
    for (Size j = 0; j < i; ++j, ++at) {
      // Under LKJ, the partial correlations are independent betas (Lewandowski and others 2009).
      const double shape = kLkjShape + static_cast<double>(size - 2 - j) / 2;
      const double cosh = std::cosh(free_[at]);
      later -= by_root(i, j) * root_(i, j);
      log_prior -= 2 * shape * std::log(cosh);
      gradient[at] =
          by_root(i, j) * rest / cosh / cosh - std::tanh(free_[at]) * (later + 2 * shape);
      rest /= cosh;
    }
  }
  return log_prior;
}

}  // namespace gpubase
