#pragma once

#include "models/query.h"
#include "r_call.h"

// Queries and their answers as named R lists, which travel to a cluster's workers and back.
namespace gpubase::r {

Rcpp::List to_r(const Summaries& summaries);
Rcpp::List to_r(Query query);
Rcpp::List to_r(const Answer& answer);

Summaries summaries_of(const Rcpp::List& list);
Family family_of(const Rcpp::List& list);
Query query_of(const Rcpp::List& list);
Answer answer_of(const Rcpp::List& list);

}  // namespace gpubase::r
