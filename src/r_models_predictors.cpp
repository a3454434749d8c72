// The objectives of the families of gpu_family(). Each protects the description that it reads.

#include "models/predictors/cox.h"
#include "models/predictors/row_likelihood.h"
#include "models/predictors/with_prior.h"
#include "r_linalg_dense.h"
#include "r_models_data.h"
#include "r_models_design.h"
#include "r_recording_rows.h"
#include "runtime/registry.h"

using namespace gpubase;
using Doubles = std::vector<double>;
using Rcpp::as;
using Rcpp::Named;

namespace {

WorkingDesign working_design_of(const Rcpp::List& model) {
  WorkingDesign rows{r::design_of(model["design"]), r::matrix_of(model["rotation"]), {}};
  for (SEXP vector : as<Rcpp::List>(model["vectors"])) rows.vectors.push_back(r::design_of(vector));
  return rows;
}

SEXP pointer_to(Objective* objective, SEXP description) {
  return Rcpp::XPtr<Objective>(objective, true, R_NilValue, description);
}

}  // namespace

// The places in `model` count from 1, and 0 is none.
// [[Rcpp::export(rng = false)]]
SEXP cpp_row_likelihood(const Rcpp::List& model, SEXP density, const std::string& device) {
  return r::guarded([&] {
    RowModel made{working_design_of(model),
                  as<int>(model["responses"]),
                  as<int>(model["weights"]) - 1,
                  {},
                  as<int>(model["size"])};
    for (const Rcpp::List own : as<Rcpp::List>(model["predictors"])) {
      made.predictors.push_back({as<int>(own["column"]) - 1, as<int>(own["coefficient"]) - 1,
                                 as<int>(own["width"]), as<int>(own["offset"]) - 1,
                                 as<bool>(own["is_constant"])});
    }
    return pointer_to(
        new RowLikelihood(open_device(device), std::move(made), r::row_function_in(density)),
        model);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_partial_likelihood(const Rcpp::List& model, const Rcpp::List& times, bool is_efron,
                            const std::string& device) {
  return r::guarded([&] {
    EventTimes given{as<std::vector<int>>(times["starts_stratum"]), as<Doubles>(times["events"]),
                     as<Doubles>(times["weights"]), is_efron};
    return pointer_to(
        new PartialLikelihood(open_device(device), working_design_of(model), std::move(given)),
        model);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_baseline(SEXP objective, const std::vector<double>& point) {
  return r::guarded([&] {
    auto& likelihood = dynamic_cast<PartialLikelihood&>(*Rcpp::XPtr<Objective>(objective));
    const Baseline found = likelihood.baseline(to_eigen(point));
    return Rcpp::List::create(Named("hazards") = from_eigen(found.hazards),
                              Named("variances") = from_eigen(found.variances),
                              Named("drifts") = r::matrix_in_r(found.drifts),
                              Named("centres") = r::matrix_in_r(found.centres));
  });
}

// It takes the `likelihood` over, which may be NULL. `ordered` are consecutive places from 1.
// [[Rcpp::export(rng = false)]]
SEXP cpp_with_prior(SEXP likelihood, const Rcpp::List& prior, SEXP subjects,
                    const std::vector<int>& ordered) {
  return r::guarded([&] {
    std::unique_ptr<Objective> taken;
    if (likelihood != R_NilValue) {
      taken.reset(Rcpp::XPtr<Objective>(likelihood).checked_get());
      R_ClearExternalPtr(likelihood);
    }
    return pointer_to(
        new WithPrior(std::move(taken), r::prior_of(prior), r::matrix_of(subjects),
                      ordered.empty() ? 0 : ordered.front() - 1, static_cast<Size>(ordered.size())),
        likelihood);
  });
}
