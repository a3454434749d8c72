#pragma once

#include "models/logit_data.h"
#include "models/prior.h"
#include "r_call.h"

namespace gpubase::r {

inline const LogitData& logit_data(SEXP handle) {
  return *Rcpp::XPtr<LogitData>(handle).checked_get();
}

// From the list that resolve_priors() makes.
Prior prior_of(const Rcpp::List& prior);

}  // namespace gpubase::r
