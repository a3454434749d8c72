#pragma once

#include "models/model_data.h"
#include "models/prior.h"
#include "r_call.h"

namespace gpubase::r {

inline const ModelData& model_data(SEXP handle) {
  return *Rcpp::XPtr<ModelData>(handle).checked_get();
}

// From the list that resolve_priors() makes.
Prior prior_of(const Rcpp::List& prior);

}  // namespace gpubase::r
