#pragma once

#include "models/logit_query.h"
#include "r_call.h"

// Queries and their answers as plain R values, which travel to a cluster's workers and back.
namespace gpubase::r {

SEXP to_r(const Partial& partial);
SEXP to_r(const Query& query);
Query query_of(const Rcpp::List& query);

// Calls `ask`, which returns a list of answers, and merges those.
Partial ask_workers(const Rcpp::Function& ask, SEXP question);

}  // namespace gpubase::r
