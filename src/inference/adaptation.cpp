#include "inference/adaptation.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpubase {
namespace {

constexpr double kShrinkage = 0.05;
constexpr double kDelay = 10;
constexpr double kForgetting = 0.75;
// A step is a rotation by this angle, and three of them make a U-turn under a normal.
constexpr double kLongestStep = 1.2;

// Iterations for the step size alone before and after the windows, and the first window.
constexpr int kOpening = 75;
constexpr int kClosing = 50;
constexpr int kFirstWindow = 25;
constexpr int kShortestWarmup = 20;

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
  if (draws.rows() == 1 || !(share > 0)) return {};
  return upper_root(share * correlation + (1 - share) * identity).value_or(Matrix());
}

std::optional<MetricChange> estimate_change(Matrix draws, bool is_dense) {
  const auto count = static_cast<double>(draws.cols());
  const auto size = static_cast<double>(draws.rows());
  const Vector means = draws.rowwise().mean();
  draws.colwise() -= means;
  const Eigen::ArrayXd variances =
      (draws.rowwise().squaredNorm() / count).array().max(kLeastVariance);
  const Eigen::ArrayXd log_variances = variances.log();
  const double of_means =
      signal_share(size / count, (means.array().square() / variances).sum(), size);
  const double of_variances =
      signal_share(2 * size * kDrawsPerIndependent / count, log_variances.square().sum(), size);
  MetricChange change{of_means * means, (of_variances / 2 * log_variances).exp(), {}};
  if (is_dense) change.root = correlation_root(variances.rsqrt().matrix().asDiagonal() * draws);
  if (of_means == 0 && of_variances == 0 && change.root.size() == 0) return std::nullopt;
  return change;
}

// The two kinds of coordinate are judged apart, since thousands would hide the news of a few.
std::optional<MetricChange> estimate_changes(const Matrix& draws, Size dense) {
  std::optional<MetricChange> all;
  for (const bool is_dense : {true, false}) {
    const Size first = is_dense ? 0 : dense;
    const Size count = is_dense ? dense : draws.rows() - dense;
    const auto part =
        count > 0 ? estimate_change(draws.middleRows(first, count), is_dense) : std::nullopt;
    if (!part) continue;
    if (!all) all = {Vector::Zero(draws.rows()), Vector::Ones(draws.rows()), part->root};
    all->shift.segment(first, count) = part->shift;
    all->scales.segment(first, count) = part->scales;
  }
  return all;
}

}  // namespace

StepSize::StepSize(double first, double target_accept)
    : target_accept_(target_accept), current_(first), log_average_(std::log(first)) {
  restart();
}

void StepSize::learn(double accept) {
  ++count_;
  shortfall_ += (target_accept_ - accept - shortfall_) / (count_ + kDelay);
  const double log_step =
      std::min(log_anchor_ - shortfall_ * std::sqrt(count_) / kShrinkage, std::log(kLongestStep));
  log_average_ += (log_step - log_average_) * std::pow(count_, -kForgetting);
  current_ = std::exp(log_step);
}

void StepSize::restart() {
  settle();
  log_anchor_ = std::log(10 * current_);
  shortfall_ = count_ = 0;
}

void StepSize::settle() { current_ = std::exp(log_average_); }

MetricWindows::MetricWindows(int warmup, Size dense) : dense_(dense) {
  const bool is_short = warmup < kOpening + kFirstWindow + kClosing;
  first_ = is_short ? warmup * 15 / 100 : kOpening;
  last_end_ = warmup < kShortestWarmup ? 0 : warmup - (is_short ? warmup / 10 : kClosing);
  length_ = is_short ? last_end_ - first_ : kFirstWindow;
  end_ = first_ + length_;
}

std::optional<MetricChange> MetricWindows::learn(int iteration, const Vector& position) {
  if (iteration < first_ || iteration >= last_end_) return std::nullopt;
  // A window takes in the rest when the next, twice as long, would not fit.
  if (last_end_ - end_ < Size{2} * length_) end_ = last_end_;
  draws_.insert(draws_.end(), position.data(), position.data() + position.size());
  if (iteration + 1 < end_) return std::nullopt;

  const Size count = static_cast<Size>(draws_.size()) / position.size();
  const Matrix draws = Eigen::Map<const Matrix>(draws_.data(), position.size(), count);
  draws_.clear();
  if (end_ < last_end_) {
    length_ *= 2;
    end_ += length_;
  }
  return estimate_changes(draws, dense_);
}

}  // namespace gpubase
