#pragma once

#include <functional>
#include <utility>

#include "inference/newton.h"

namespace gpubase {

// An objective whose caller finds the steps. Those that do not gain are halved.
class GivenSteps final : public NewtonObjective {
 public:
  // How much higher the function is there than at the point that has been reached. NaN where it is
  // not valid.
  using RiseTo = std::function<double(const Vector&)>;
  // From the point that was tried last, or at first from the start. None at the end.
  using StepFrom = std::function<std::optional<Vector>()>;

  GivenSteps(Vector start, RiseTo rise_to, StepFrom step_from)
      : point_(std::move(start)), rise_to_(std::move(rise_to)), step_from_(std::move(step_from)) {}

  std::optional<Vector> next_step() override { return step_from_(); }

  Trial try_step(const Vector& step, double share) override {
    trial_ = point_ + share * step;
    if (share < 1 && trial_ == point_) return Trial::kStandsStill;
    return rise_to_(trial_) > 0 ? Trial::kGains : Trial::kFails;
  }

  void move_to_trial() override { point_ = trial_; }

 private:
  Vector point_;
  Vector trial_;
  RiseTo rise_to_;
  StepFrom step_from_;
};

}  // namespace gpubase
