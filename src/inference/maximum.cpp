#include "inference/maximum.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "inference/newton.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

using Outcome = Summit::Outcome;

// A parameter moves by at most the radius times its size, or times 1 if that is more. Logits and
// logarithms then do not leap onto a plateau, and the radius soon grows for other scales.
constexpr double kFirstRadius = 1;
constexpr double kRadiusGrowth = 3;
// A step must gain this share of what its slope promises.
constexpr double kLeastGainShare = 1e-4;
// Differences of values below this share of them may be rounding.
constexpr double kRounding = 2e-14;
// With a fresh Hessian, a gain of so many tolerances is taken without another one.
constexpr double kLastGain = 100;
// A stall counts as convergence below this many tolerances.
constexpr double kStalledGain = 1e6;
// A rise by so many times the first value has no end.
constexpr double kEndlessRise = 1e12;
// The least eigenvalue of a curvature whose diagonal is 1.
constexpr double kLeastCurvature = 1e-12;
// One below this may belong to a ridge.
constexpr double kRidgeCurvature = 1e-4;

// The nearest thing to `curvature` that is positive definite: its eigenvalues lose their signs.
Matrix made_positive(const Matrix& curvature) {
  Matrix finite = curvature.array().isFinite().select(curvature, 0);
  Vector scales = finite.diagonal().cwiseAbs().cwiseSqrt();
  scales = (scales.array() > 0).select(scales, 1);
  const Matrix scaled = finite.cwiseQuotient(scales * scales.transpose());
  const Matrix identity = Matrix::Identity(scaled.rows(), scaled.rows());
  if (upper_root(scaled - kLeastCurvature * identity)) return finite;
  const auto [values, vectors] = symmetric_eigen(scaled);
  const double least = kLeastCurvature * std::max(1.0, values.cwiseAbs().maxCoeff());
  return cross_product(values.cwiseAbs().cwiseMax(least).cwiseSqrt().asDiagonal() *
                       vectors.transpose() * scales.asDiagonal());
}

// The steps of an Objective: within the box and a trust region, by a curvature that is updated.
class Climb final : public NewtonObjective {
 public:
  Climb(Objective& objective, const Vector& start, const Box& box, const ClimbSettings& settings)
      : objective_(objective),
        box_(box),
        settings_(settings),
        size_(start.size()),
        steps_{settings.most_iterations} {
    const Vector first = evaluate(start);
    here_.point = start;
    here_.gradient = first.head(size_);
    here_.value = first_value_ = first[size_];
  }

  Summit run() {
    if (is_warm()) {
      curvature_ = made_positive(-settings_.known_hessian);
    } else {
      refresh();
    }
    run_newton(*this, steps_);
    here_.iterations = steps_.taken;
    if (here_.outcome != Outcome::kConverged && meets_infinity_)
      here_.outcome = Outcome::kUnbounded;
    if (!is_fresh_ && !is_warm()) here_.hessian = objective_.hessian(here_.point);
    return here_;
  }

  std::optional<Vector> next_step() override {
    while (!steps_.is_spent()) {
      const Vector full = newton_step(Vector::Zero(size_));
      const double gain = here_.gradient.dot(full);
      if (!(gain <= (is_fresh_ ? kLastGain : 1) * tolerance())) return within_radius(full, gain);
      if (!conclude(full)) break;
      host().poll_interrupt();
    }
    return std::nullopt;
  }

  Trial try_step(const Vector& step, double share) override {
    trial_.point = box_.clamp(here_.point + share * step);
    if (trial_.point == here_.point) return Trial::kStandsStill;
    const double promise = trial_.promise = here_.gradient.dot(trial_.point - here_.point);
    trial_.results = evaluate(trial_.point);
    const double rise = trial_.results[size_] - here_.value;
    meets_infinity_ = meets_infinity_ || rise == std::numeric_limits<double>::infinity();
    const double noise = kRounding * magnitude();
    const bool gains = rise >= kLeastGainShare * promise || (promise < noise && rise >= -noise);
    return trial_.results.allFinite() && promise > 0 && gains ? Trial::kGains : Trial::kFails;
  }

  [[nodiscard]] double shortened(const Vector& step, double share) const override {
    const double rise = trial_.results[size_] - here_.value;
    const double vertex = trial_.promise / (2 * (trial_.promise - rise));
    const double next = share * (std::isfinite(rise) && vertex > 0.1 ? std::min(vertex, 0.5) : 0.2);
    const double to_bound = share_to_bound(step);
    return share > to_bound ? std::max(next, to_bound) : next;
  }

  void move_to_trial() override {
    learn(trial_.point - here_.point, here_.gradient - trial_.results.head(size_));
    move_to(trial_.point, trial_.results);
    is_fresh_ = false;
    settings_.report(here_.value);
  }

  bool goes_on(double share) override {
    const auto [before, gain, is_within, was_fresh] = departure_;
    if (share == 1 && !is_within) radius_ *= kRadiusGrowth;
    if (share < 1) radius_ = std::max(kFirstRadius, radius_ / kRadiusGrowth);
    if (here_.value - first_value_ > kEndlessRise * (1 + std::abs(first_value_))) {
      here_.outcome = Outcome::kUnbounded;
      return false;
    }
    // At a kink the exact Hessian says nothing, but the updates learn its shape.
    const bool is_poor = share < 0.01;
    poor_fresh_steps_ = was_fresh ? (is_poor ? poor_fresh_steps_ + 1 : 0) : poor_fresh_steps_;
    const bool trusts_hessian = poor_fresh_steps_ < kMostPoorSteps;
    idle_steps_ = here_.value - before > tolerance() ? 0 : idle_steps_ + 1;
    if ((share == 0 && (was_fresh || !trusts_hessian)) || idle_steps_ > kMostIdleSteps) {
      here_.outcome = gain <= kStalledGain * tolerance() ? Outcome::kConverged : Outcome::kStalled;
      return false;
    }
    const Size cost = objective_.hessian_cost(size_);
    const Size patience = is_warm() ? 2 * cost + 10 : cost;
    if (trusts_hessian && (share == 0 || ++steps_since_refresh_ >= patience)) refresh();
    return true;
  }

 private:
  [[nodiscard]] bool is_warm() const { return settings_.known_hessian.size() > 0; }

  [[nodiscard]] double magnitude() const {
    return std::max(std::abs(here_.value), objective_.least_magnitude());
  }

  [[nodiscard]] double tolerance() const {
    return settings_.tolerance * std::max(magnitude(), 1e-10 * std::abs(first_value_));
  }

  [[nodiscard]] Vector sizes() const { return here_.point.cwiseAbs().cwiseMax(1); }

  Vector evaluate(const Vector& point) {
    Vector results(size_ + 1);
    objective_.gradients(1, point.data(), results.data());
    ++here_.evaluations;
    return results;
  }

  void refresh() {
    here_.hessian = objective_.hessian(here_.point);
    // That of the parameters which stay on their bounds may have any shape.
    Matrix curvature = -here_.hessian;
    const std::vector<Size> free = free_parameters(here_.gradient);
    for (Size j = 0; j < size_; ++j) {
      if (std::binary_search(free.begin(), free.end(), j)) continue;
      const double own = curvature(j, j);
      curvature.row(j).setZero();
      curvature.col(j).setZero();
      curvature(j, j) = own;
    }
    curvature_ = made_positive(curvature);
    is_fresh_ = true;
    steps_since_refresh_ = 0;
  }

  [[nodiscard]] bool is_blocked(Size j, double move) const {
    return (here_.point[j] <= box_.least[j] && move <= 0) ||
           (here_.point[j] >= box_.greatest[j] && move >= 0);
  }

  [[nodiscard]] std::vector<Size> free_parameters(const Vector& direction) const {
    std::vector<Size> free;
    for (Size j = 0; j < size_; ++j) {
      if (!is_blocked(j, direction[j])) free.push_back(j);
    }
    return free;
  }

  // `damping` is added to the curvature of each parameter.
  [[nodiscard]] Vector newton_step(const Vector& damping) const {
    std::vector<Size> free = free_parameters(here_.gradient);
    for (;;) {
      const auto count = static_cast<Size>(free.size());
      Matrix own(count, count);
      Vector gradient(count);
      for (Size a = 0; a < count; ++a) {
        for (Size b = 0; b < count; ++b) own(b, a) = curvature_(free[b], free[a]);
        own(a, a) += damping[free[a]];
        gradient[a] = here_.gradient[free[a]];
      }
      std::optional<Vector> found = solve_positive(own, gradient);
      if (!found) found = solve_positive(made_positive(own), gradient);
      Vector step = Vector::Zero(size_);
      for (Size a = 0; a < count && found; ++a) step[free[a]] = (*found)[a];
      const auto is_held = [&](Size j) { return step[j] != 0 && is_blocked(j, step[j]); };
      free.erase(std::remove_if(free.begin(), free.end(), is_held), free.end());
      if (static_cast<Size>(free.size()) == count) return step;
    }
  }

  Vector within_radius(const Vector& full, double gain) {
    const Vector reach = radius_ * sizes();
    const bool is_within = (full.cwiseAbs().array() <= reach.array()).all();
    Vector step = is_within ? full : newton_step(here_.gradient.cwiseAbs().cwiseQuotient(reach));
    step /= std::max(1.0, step.cwiseAbs().cwiseQuotient(reach).maxCoeff());
    departure_ = {here_.value, gain, is_within, is_fresh_};
    meets_infinity_ = false;
    return step;
  }

  // Returns whether to go on.
  bool conclude(const Vector& last_step) {
    if (!is_fresh_ && !is_warm() && poor_fresh_steps_ < kMostPoorSteps) {
      refresh();
      return true;
    }
    if ((is_fresh_ && leaves_saddle()) || leaves_ledge()) return true;
    here_.outcome = Outcome::kConverged;
    const Vector last = box_.clamp(here_.point + last_step);
    if ((last_step.cwiseAbs().array() > 1e-3 * sizes().array()).any()) return false;
    const Vector results = evaluate(last);
    if (!results.allFinite() || results[size_] < here_.value - kRounding * magnitude())
      return false;
    move_to(last, results);
    // That is too little to change the Hessian, except along a curved ridge: the curvature there is
    // a multiple of the gradient that is left.
    const Matrix margin = kRidgeCurvature * curvature_.diagonal().asDiagonal().toDenseMatrix();
    is_fresh_ = is_fresh_ && upper_root(curvature_ - margin);
    return false;
  }

  // A symmetric start, as of a mixture, can lead to a saddle.
  bool leaves_saddle() {
    Vector scales = Vector::Zero(size_);
    for (const Size j : free_parameters(here_.gradient))
      scales[j] = 1 / std::sqrt(curvature_(j, j));
    const Matrix scaled = here_.hessian.cwiseProduct(scales * scales.transpose());
    if (!scaled.allFinite() || upper_root(1e-6 * Matrix::Identity(size_, size_) - scaled))
      return false;
    Vector step = symmetric_eigen(scaled).vectors.col(size_ - 1).cwiseProduct(scales);
    step /= std::max(1.0, step.cwiseAbs().cwiseQuotient(sizes()).maxCoeff());
    return gains_along(step);
  }

  // The slope is also 0 at an inflection, and at a bound of 0 for a deviation that is squared.
  bool leaves_ledge() {
    for (Size j = 0; j < size_; ++j) {
      const double error = 1 / std::sqrt(curvature_(j, j));
      const double size = std::max(std::abs(here_.point[j]), 1.0);
      const bool is_doubtful = is_blocked(j, 0) || error > size;
      if (is_doubtful && gains_along(std::min(error, size) * Vector::Unit(size_, j))) return true;
    }
    return false;
  }

  bool gains_along(const Vector& step) {
    for (const double share : {1.0, -1.0, 0.1, -0.1, 0.01, -0.01}) {
      const Vector trial = box_.clamp(here_.point + share * step);
      if (trial == here_.point) continue;
      host().poll_interrupt();
      const Vector results = evaluate(trial);
      if (!results.allFinite() || results[size_] <= here_.value + kLastGain * tolerance()) continue;
      move_to(trial, results);
      ++steps_.taken;
      refresh();
      return true;
    }
    return false;
  }

  // The share of the step that reaches the first bound.
  [[nodiscard]] double share_to_bound(const Vector& step) const {
    double share = 1;
    for (Size j = 0; j < size_; ++j) {
      const double bound = step[j] > 0 ? box_.greatest[j] : box_.least[j];
      if (step[j] != 0) share = std::min(share, (bound - here_.point[j]) / step[j] * (1 + 1e-12));
    }
    return share;
  }

  void move_to(const Vector& point, const Vector& results) {
    here_.point = point;
    here_.gradient = results.head(size_);
    here_.value = results[size_];
  }

  // BFGS, with Powell's damping. The gradient fell by `fall` over `step`.
  void learn(const Vector& step, Vector fall) {
    const Vector expected = curvature_ * step;
    const double known = step.dot(expected);
    const double found = step.dot(fall);
    if (!(known > 0)) return;
    if (found < 0.2 * known) fall = expected + 0.8 * known / (known - found) * (fall - expected);
    const Matrix updated = curvature_ + fall * fall.transpose() / step.dot(fall) -
                           expected * expected.transpose() / known;
    if (updated.allFinite()) curvature_ = updated;
  }

  static constexpr int kMostPoorSteps = 4;
  static constexpr int kMostIdleSteps = 10;

  // How things stood when the last search began.
  struct Departure {
    double value;
    double gain;
    bool is_within_radius;
    bool is_fresh;
  };

  struct Tried {
    Vector point;
    // The gradient and then the value.
    Vector results;
    double promise = 0;
  };

  Objective& objective_;
  const Box& box_;
  const ClimbSettings& settings_;
  Size size_;
  StepCount steps_;
  Departure departure_{};
  Tried trial_;
  Summit here_{{}, 0, {}};
  double first_value_;
  // Positive definite, and near the negative of the Hessian.
  Matrix curvature_;
  // Whether here_.hessian is that of here_.point.
  bool is_fresh_ = false;
  Size steps_since_refresh_ = 0;
  int poor_fresh_steps_ = 0;
  int idle_steps_ = 0;
  double radius_ = kFirstRadius;
  // Whether the last search met a value of +Inf.
  bool meets_infinity_ = false;
};

}  // namespace

Summit climb(Objective& objective, const Vector& start, const Box& box,
             const ClimbSettings& settings) {
  return Climb(objective, start, box, settings).run();
}

}  // namespace gpubase
