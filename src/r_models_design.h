#pragma once

#include "models/design.h"
#include "r_call.h"

namespace gpubase::r {

// From the list that R/models-design.R makes, which must outlive it.
Design design_of(const Rcpp::List& design);

}  // namespace gpubase::r
