// The path of an elastic net, with its cross-validation.

#include "models/lasso/path.h"
#include "r_linalg_sparse.h"
#include "r_models_design.h"
#include "r_models_query.h"
#include "runtime/registry.h"

using namespace gpubase;
using Rcpp::as;
using Rcpp::Named;

namespace {

Vector doubles_in(const Rcpp::List& list, const char* name) {
  const Rcpp::NumericVector values = list[name];
  return Eigen::Map<const Vector>(values.begin(), values.size());
}

}  // namespace

// `x` is a design or a gpu_sparse. The `measure` counts from 0, and so do the result's columns.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_lasso_path(SEXP x, const Rcpp::List& rows, const Rcpp::List& settings,
                          const std::string& device) {
  return r::guarded([&] {
    const bool is_sparse = Rf_isS4(x) != FALSE;
    const lasso::Problem problem{is_sparse ? Design{} : r::design_of(x),
                                 is_sparse ? std::optional(r::sparse_in(x)) : std::nullopt,
                                 r::family_of(settings["codes"]),
                                 doubles_in(rows, "y"),
                                 doubles_in(rows, "weights"),
                                 doubles_in(rows, "offset"),
                                 as<std::vector<SparseIndex>>(rows["folds"]),
                                 as<int>(settings["folds"]) + Size{1},
                                 as<bool>(settings["intercept"]),
                                 as<bool>(settings["standardize"]),
                                 as<double>(settings["alpha"]),
                                 doubles_in(settings, "penalty_factors")};
    const lasso::Path path = lasso::fit_path(
        open_device("cpu"), open_device(device), problem,
        {as<std::vector<double>>(settings["lambda"]), as<int>(settings["nlambda"]),
         as<double>(settings["least_ratio"]),
         static_cast<lasso::Measure>(as<int>(settings["measure"])), as<bool>(settings["by_rows"])});
    return Rcpp::List::create(
        Named("lambda") = path.lambdas, Named("a0") = path.intercepts, Named("nzero") = path.counts,
        Named("columns") = path.columns, Named("slopes") = path.slopes,
        Named("dev.ratio") = path.deviance_ratios, Named("nulldev") = path.null_deviance,
        Named("fold_losses") = path.fold_losses, Named("converged") = path.converged,
        Named("unusable_column") = static_cast<double>(path.unusable_column),
        Named("tolerance") = path.tolerance, Named("passes") = static_cast<double>(path.passes),
        Named("flat_columns") = path.flat_columns, Named("device") = path.device);
  });
}
