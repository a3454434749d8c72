#pragma once

#include <memory>

#include "inference/objective.h"
#include "models/prior.h"

namespace gpubase {

// A log-likelihood plus a prior on linear combinations of its parameters. From `first_ordered` on,
// `ordered` of them must increase. Each but the first of those is given as the logarithm of its
// step, and the density has the Jacobian.
class WithPrior final : public Objective {
 public:
  // Without a likelihood, it is the prior alone. `subjects` has a row for each prior.
  WithPrior(std::unique_ptr<Objective> likelihood, Prior prior, Matrix subjects, Size first_ordered,
            Size ordered);

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;
  // The prior's share is that of Prior::precision().
  Matrix hessian(const Vector& point) override;
  [[nodiscard]] Size hessian_cost(Size parameters) const override;

 private:
  [[nodiscard]] Size size() const { return subjects_.cols(); }
  [[nodiscard]] Matrix parameters_of(Size count, const double* points) const;
  // Adds the gradient by the parameters, and gives the log prior with the Jacobian.
  double add_prior(const double* point, const Vector& parameters, Vector& gradient) const;
  // From derivatives by the parameters to those by the point.
  void pull_back(const double* point, double* derivatives) const;

  std::unique_ptr<Objective> likelihood_;
  Prior prior_;
  Matrix subjects_;
  // The places of the logarithms of steps.
  Size first_step_;
  Size end_of_steps_;
};

}  // namespace gpubase
