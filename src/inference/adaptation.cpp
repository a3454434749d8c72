#include "inference/adaptation.h"

#include <algorithm>
#include <cmath>

namespace gpubase {
namespace {

// Iterations for the step size alone before and after the windows, and the first window.
constexpr Size kOpening = 75;
constexpr Size kClosing = 50;
constexpr Size kFirstWindow = 25;
constexpr Size kEarlyOpening = 5;
constexpr Size kEarlyWindow = 8;
constexpr Size kShortestWarmup = 20;

// The squares of NUTS draws are correlated: about this many are worth one independent draw.
constexpr double kDrawsPerIndependent = 3;
// The metric stays as it is unless its distance from the draws' is so many deviations beyond noise.
constexpr double kClearlyOff = 5;
// Keeps the estimate positive definite.
constexpr double kLeastShrinkage = 1e-3;
// A chain that has not moved in a window cannot say how narrow the posterior is.
constexpr double kLeastVariance = 1e-12;

// Estimates are shrunk towards the present metric by the share of their distance from it that is
// noise, as Ledoit and Wolf (2004) do. That metric starts as the Hessian at the mode, which for
// large data is better than any estimate from a few hundred draws. This gives the share that stays.
double signal_share(double noise, double squared_distance, double estimates) {
  const bool is_off = squared_distance > noise * (1 + kClearlyOff * std::sqrt(2 / estimates));
  return is_off ? 1 - noise / squared_distance : 0;
}

// For draws with mean 0 and variance 1. Empty if they may be uncorrelated.
Matrix correlation_root(const Matrix& draws) {
  const auto count = static_cast<double>(draws.cols());
  const Matrix correlation = cross_product(draws.transpose()) / count;
  const Matrix identity = Matrix::Identity(draws.rows(), draws.rows());
  const double of_all =
      draws.colwise().squaredNorm().squaredNorm() / count - correlation.squaredNorm();
  const double of_diagonal = draws.array().square().square().sum() / count - identity.sum();
  const double share = std::min(
      1 - kLeastShrinkage, signal_share((of_all - of_diagonal) * kDrawsPerIndependent / count,
                                        (correlation - identity).squaredNorm(), identity.sum()));
  if (!(share > 0)) return {};
  return upper_root(share * correlation + (1 - share) * identity).value_or(Matrix());
}

// Returns whether it changed the part of `change` from `first` on.
bool estimate_part(const Vector& means, const Eigen::ArrayXd& variances, Size draws, Size first,
                   MetricChange& change) {
  if (means.size() == 0) return false;
  const auto count = static_cast<double>(draws);
  const auto size = static_cast<double>(means.size());
  const Eigen::ArrayXd log_variances = variances.log();
  const double of_means =
      signal_share(size / count, (means.array().square() / variances).sum(), size);
  const double of_variances =
      signal_share(2 * size * kDrawsPerIndependent / count, log_variances.square().sum(), size);
  change.shift.segment(first, means.size()) = of_means * means;
  change.scales.segment(first, means.size()) = (of_variances / 2 * log_variances).exp();
  return of_means != 0 || of_variances != 0;
}

}  // namespace

Windows::Windows(Size warmup, bool uses_gradients) {
  const Size shortest = uses_gradients ? kEarlyWindow : kFirstWindow;
  const bool is_short = !uses_gradients && warmup < kOpening + kFirstWindow + kClosing;
  first = uses_gradients ? kEarlyOpening : is_short ? warmup * 15 / 100 : kOpening;
  if (warmup < kShortestWarmup) return;
  const Size last = warmup - (is_short ? warmup / 10 : std::min(kClosing, warmup / 3));
  // A window takes in the rest when the next would not fit.
  for (Size length = shortest, end = first + length; !is_short && last - end >= 2 * length;
       length *= 2, end += length) {
    ends.push_back(end);
  }
  ends.push_back(last);
}

Size Windows::longest() const {
  return ends.empty() ? 0 : ends.back() - (ends.size() > 1 ? ends[ends.size() - 2] : first);
}

Size Windows::end_after(Size iteration) const {
  const auto found = std::upper_bound(ends.begin(), ends.end(), iteration);
  return found == ends.end() ? 0 : *found;
}

// The two kinds of coordinate are judged apart, since thousands would hide the news of a few.
std::optional<MetricChange> estimate_change(const Vector& means, const Vector& variances,
                                            const Matrix& dense_draws) {
  const Size dense = dense_draws.rows();
  const Size rest = means.size() - dense;
  const Size draws = dense_draws.cols();
  const Eigen::ArrayXd positive = variances.array().max(kLeastVariance);
  MetricChange change{Vector(means.size()), Vector(means.size()), {}};
  bool is_off = estimate_part(means.head(dense), positive.head(dense), draws, 0, change);
  is_off |= estimate_part(means.tail(rest), positive.tail(rest), draws, dense, change);
  if (dense > 1) {
    change.root = correlation_root(positive.head(dense).rsqrt().matrix().asDiagonal() *
                                   (dense_draws.colwise() - means.head(dense)));
  }
  if (!is_off && change.root.size() == 0) return std::nullopt;
  return change;
}

}  // namespace gpubase
