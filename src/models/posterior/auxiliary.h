#pragma once

#include "models/family_traits.h"
#include "models/prior.h"

namespace gpubase {

// The parameter that a distribution has beside its mean: sigma of the normal, the shape of the
// gamma, lambda of the inverse Gaussian, or theta.
struct Auxiliary {
  AuxiliaryTotals totals;
  // Its prior is this one times an exponential's.
  Prior prior;
  double prior_rate;

  // Those of the log posterior.
  [[nodiscard]] AuxiliaryTerms terms_at(const Family& family, double value) const {
    AuxiliaryTerms terms = traits_of(family).auxiliary_terms(totals, value);
    terms.rest_slope -= prior_rate;
    terms.rest += prior.add_gradient(&value, &terms.rest_slope) - prior_rate * value;
    return terms;
  }
};

}  // namespace gpubase
