#include "inference/adaptation.h"

#include <algorithm>
#include <cmath>

namespace gpubase {
namespace {

constexpr double kShrinkage = 0.05;
constexpr double kDelay = 10;
constexpr double kForgetting = 0.75;

// Iterations for the step size alone before and after the windows, and the first window.
constexpr int kOpening = 75;
constexpr int kClosing = 50;
constexpr int kFirstWindow = 25;
constexpr int kShortestWarmup = 20;

// The squares of NUTS draws are correlated: about this many are worth one independent draw.
constexpr double kDrawsPerIndependent = 3;
// The metric stays as it is when noise explains this share of its distance from the draws'.
constexpr double kMostlyNoise = 0.8;
// Keeps the estimate positive definite.
constexpr double kLeastShrinkage = 1e-3;

// Shrinks the covariance towards the identity by the share of their distance that is noise, as
// Ledoit and Wolf (2004) do. The identity is the Hessian at the mode, which for large data is
// better than any estimate from a few hundred draws.
std::optional<Matrix> estimate_root(const Matrix& draws) {
  const auto count = static_cast<double>(draws.cols());
  const Matrix centred = draws.colwise() - Vector(draws.rowwise().mean());
  const Matrix covariance = cross_product(centred.transpose()) / (count - 1);
  const Matrix identity = Matrix::Identity(draws.rows(), draws.rows());
  const double spread =
      centred.colwise().squaredNorm().squaredNorm() / count - covariance.squaredNorm();
  const double noise =
      spread * kDrawsPerIndependent / count / (covariance - identity).squaredNorm();
  if (!(noise < kMostlyNoise)) return std::nullopt;
  const double shrinkage = std::max(noise, kLeastShrinkage);
  return upper_root(shrinkage * identity + (1 - shrinkage) * covariance);
}

}  // namespace

StepSize::StepSize(double first, double target_accept)
    : target_accept_(target_accept), current_(first), log_average_(std::log(first)) {
  restart();
}

void StepSize::learn(double accept) {
  ++count_;
  shortfall_ += (target_accept_ - accept - shortfall_) / (count_ + kDelay);
  const double log_step = log_anchor_ - shortfall_ * std::sqrt(count_) / kShrinkage;
  log_average_ += (log_step - log_average_) * std::pow(count_, -kForgetting);
  current_ = std::exp(log_step);
}

void StepSize::restart() {
  settle();
  log_anchor_ = std::log(10 * current_);
  shortfall_ = count_ = 0;
}

void StepSize::settle() { current_ = std::exp(log_average_); }

MetricWindows::MetricWindows(int warmup) {
  const bool is_short = warmup < kOpening + kFirstWindow + kClosing;
  first_ = is_short ? warmup * 15 / 100 : kOpening;
  last_end_ = warmup < kShortestWarmup ? 0 : warmup - (is_short ? warmup / 10 : kClosing);
  length_ = is_short ? last_end_ - first_ : kFirstWindow;
  end_ = first_ + length_;
}

std::optional<Matrix> MetricWindows::learn(int iteration, const Vector& position) {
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
  return estimate_root(draws);
}

}  // namespace gpubase
