#pragma once

#include <vector>

#include "models/family.h"
#include "models/prior.h"

namespace gpubase::team {

using i64 = Size;
// NOLINTBEGIN(bugprone-reserved-identifier): it is OpenCL's word.
#define __global
// NOLINTEND(bugprone-reserved-identifier)
#include "../inst/kernels/models/posterior_parts.cl"

}  // namespace gpubase::team

namespace gpubase {

using team::AuxiliaryTerms;

// The parameter that a distribution has beside its mean: sigma of the normal, the shape of the
// gamma, lambda of the inverse Gaussian, or theta. What the likelihood owes to it and the response
// alone needs no pass, but only these totals.
struct Auxiliary {
  // The sums of the weights, and of the weighted logarithms of a gamma's response.
  double weight;
  double log_response;
  // The distinct counts of a negative binomial, and the weight that each has.
  std::vector<double> counts;
  std::vector<double> count_weights;
  // Its prior is this one times an exponential's.
  Prior prior;
  double prior_rate;

  [[nodiscard]] team::AuxiliaryParts parts(const Family& family) const;
  // Those of the log posterior.
  [[nodiscard]] AuxiliaryTerms terms_at(const Family& family, double value) const;
};

// See inst/kernels/models/posterior.cl. `auxiliary` may be null.
void finish_posterior(const Prior& prior, const Auxiliary* auxiliary, const Family& family,
                      const double* point, const double* passed, double* result);

}  // namespace gpubase
