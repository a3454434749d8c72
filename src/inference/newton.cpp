#include "inference/newton.h"

#include "runtime/host.h"

namespace gpubase {
namespace {

using Trial = NewtonObjective::Trial;

constexpr int kMostCuts = 60;

// Moves by a share of the step, and returns that, or 0 if none gains.
double search(NewtonObjective& objective, const Vector& step) {
  double share = 1;
  for (int cut = 0; cut < kMostCuts; ++cut) {
    switch (objective.try_step(step, share)) {
      case Trial::kGains:
        objective.move_to_trial();
        return share;
      case Trial::kStandsStill:
        return 0;
      case Trial::kFails:
        share = objective.shortened(step, share);
    }
    host().poll_interrupt();
  }
  return 0;
}

}  // namespace

void run_newton(NewtonObjective& objective, StepCount& steps) {
  for (;;) {
    const std::optional<Vector> step = objective.next_step();
    if (!step || steps.is_spent()) return;
    const double share = search(objective, *step);
    if (share > 0) ++steps.taken;
    if (!objective.goes_on(share)) return;
    host().poll_interrupt();
  }
}

}  // namespace gpubase
