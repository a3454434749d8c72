// The likelihoods of models with group terms.

#include "models/groups/laplace_marginal.h"
#include "models/groups/linear_marginal.h"
#include "r_linalg_dense.h"
#include "r_models_design.h"
#include "r_models_query.h"
#include "runtime/registry.h"

using namespace gpubase;
using Doubles = std::vector<double>;
using Rcpp::as;
using Rcpp::Named;

namespace {

// The `codes` count from 0.
LevelSystem system_of(const Rcpp::List& factors, const Rcpp::List& rows,
                      const std::string& device) {
  std::vector<GroupFactor> given;
  for (const Rcpp::List factor : factors) {
    const auto widths = as<std::vector<int>>(factor["widths"]);
    const Rcpp::NumericMatrix z = factor["z"];
    given.push_back({as<int>(factor["levels"]),
                     z.nrow(),
                     INTEGER(factor["codes"]),
                     {},
                     std::vector<Size>(widths.begin(), widths.end())});
    for (const double* column = z.begin(); column < z.end(); column += z.nrow()) {
      const bool is_constant = std::equal(column + 1, column + z.nrow(), column);
      given.back().columns.push_back(is_constant ? scalar(*column)
                                                 : host_vector(column, DType::kDouble, z.nrow()));
    }
  }
  return {open_device("cpu"), open_device(device), given, Rf_nrows(rows["rotation"])};
}

Vector vector_of(SEXP given) { return to_eigen(as<Doubles>(given)); }

// The coefficients of `x` are the `centre` plus the `rotation` times the core's.
GroupedRows rows_of(const Rcpp::List& rows, const LevelRows& design) {
  const auto stored = [&](const char* name) {
    const Rcpp::NumericVector values = rows[name];
    return store(design.device(), host_vector(values.begin(), DType::kDouble, values.size()));
  };
  const Array x = r::design_of(rows["x"]).expand(design.device(), 0, design.rows());
  const auto times = [&](const char* name) {
    return tall_times(x, design.rows(), r::matrix_of(rows[name]));
  };
  return {times("rotation"), stored("y"), stored("weights"),
          store(design.device(), stored("offset").expression() + times("centre").expression())};
}

Marginal& marginal_of(SEXP objective) {
  return dynamic_cast<Marginal&>(*Rcpp::XPtr<Objective>(objective).checked_get());
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_linear_marginal(const Rcpp::List& factors, const Rcpp::List& rows, bool is_restricted,
                         const std::string& device) {
  return r::guarded([&]() -> SEXP {
    LevelSystem system = system_of(factors, rows, device);
    GroupedRows given = rows_of(rows, system.design());
    return Rcpp::XPtr<Objective>(
        new LinearMarginal(std::move(system), std::move(given), is_restricted));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_laplace_marginal(const Rcpp::List& factors, const Rcpp::List& rows,
                          const Rcpp::List& family, const Rcpp::List& rule, bool has_auxiliary,
                          const Rcpp::Function& saturated, const std::string& device) {
  return r::guarded([&]() -> SEXP {
    LevelSystem system = system_of(factors, rows, device);
    GroupedRows given = rows_of(rows, system.design());
    return Rcpp::XPtr<Objective>(new LaplaceMarginal(
        std::move(system), std::move(given), r::family_of(family),
        {vector_of(rule["nodes"]), vector_of(rule["weights"])}, has_auxiliary,
        [saturated](double auxiliary) { return Rf_asReal(saturated(auxiliary)); }));
  });
}

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_marginal_start(SEXP objective) {
  return r::guarded([&] { return from_eigen(marginal_of(objective).start()); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_marginal_hessian(SEXP objective, const std::vector<double>& point,
                                         bool is_exact) {
  return r::guarded([&] {
    Marginal& marginal = marginal_of(objective);
    return r::matrix_in_r(is_exact ? marginal.exact_hessian(to_eigen(point))
                                   : marginal.rough_hessian(to_eigen(point)));
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_marginal_state(SEXP objective, const std::vector<double>& point) {
  return r::guarded([&] {
    Marginal& marginal = marginal_of(objective);
    const Marginal::State& state = marginal.state_at(to_eigen(point));
    if (std::isnan(state.value)) return Rcpp::List::create(Named("value") = state.value);
    const LevelSystem& system = marginal.system();
    Rcpp::List covariances;
    for (const Matrix& own : system.level_covariances()) covariances.push_back(r::matrix_in_r(own));
    return Rcpp::List::create(
        Named("value") = state.value, Named("gradient") = from_eigen(state.gradient),
        Named("coefficients") = from_eigen(state.coefficients),
        Named("covariance") = r::matrix_in_r(state.covariance), Named("variance") = state.variance,
        Named("effects") = from_eigen(system.roots().times(state.standard)),
        Named("level_covariances") = covariances);
  });
}
