#pragma once

#include <cstdint>
#include <optional>

#include "linalg/host_dense.h"

namespace gpubase {

// All that Newton's method knows of a function that it maximises. The function keeps the point that
// has been reached, so it may change its coordinates between two steps.
class NewtonObjective {
 public:
  enum class Trial : std::uint8_t {
    kGains,
    kFails,
    kStandsStill,  // the move is lost in rounding
  };

  virtual ~NewtonObjective() = default;

  // None at the end. It is asked at every point that is reached, even if no step is left.
  virtual std::optional<Vector> next_step() = 0;
  // Evaluates the function at a share of the step, without moving.
  virtual Trial try_step(const Vector& step, double share) = 0;
  // The share to try after that one has failed.
  [[nodiscard]] virtual double shortened(const Vector& /*step*/, double share) const {
    return share / 2;
  }
  virtual void move_to_trial() = 0;
  // After a search that moved by this share of the step, which is 0 if none gained.
  virtual bool goes_on(double share) { return share > 0; }
};

// An objective adds the moves that it makes by itself, such as those to its start.
struct StepCount {
  int most;
  int taken = 0;

  [[nodiscard]] bool is_spent() const { return taken >= most; }
};

// Newton's method, with a search back along each step.
void run_newton(NewtonObjective& objective, StepCount& steps);

}  // namespace gpubase
