#pragma once

#include <vector>

#include "models/family.h"
#include "models/prior.h"

namespace gpubase {

// The parameter that a distribution has beside its mean: sigma of the normal, the shape of the
// gamma, lambda of the inverse Gaussian, or theta. What the likelihood owes to it and the response
// alone needs no pass, but only these totals.
struct Auxiliary {
  int distribution;
  // The sums of the weights, and of the weighted logarithms of a gamma's response.
  double weight;
  double log_response;
  // The distinct counts of a negative binomial, and the weight that each has.
  std::vector<double> counts;
  std::vector<double> count_weights;
  // Its prior is this one times an exponential's.
  Prior prior;
  double prior_rate;

  // At `value`, the log posterior is precision * (what a pass gives) + rest.
  struct Terms {
    double precision = 1;
    double precision_slope = 0;
    double rest = 0;
    double rest_slope = 0;
  };

  [[nodiscard]] bool is_theta() const { return distribution == families::NEGATIVE_BINOMIAL; }
  [[nodiscard]] Terms terms_at(double value) const;
};

}  // namespace gpubase
