#include "r_logit.h"

#include "r_array.h"
#include "stats/newton.h"

using namespace gpubase;
using Doubles = std::vector<double>;
using Rcpp::Named;

Prior r::prior_of(const Rcpp::List& prior) {
  return {Rcpp::as<Doubles>(prior["location"]), Rcpp::as<Doubles>(prior["scale"]),
          Rcpp::as<Doubles>(prior["df"]), Rcpp::as<int>(prior["centred"]) - 1,
          Rcpp::as<Doubles>(prior["centre"])};
}

namespace {

std::vector<int> from_one(const std::vector<Size>& indices) {
  std::vector<int> counted;
  counted.reserve(indices.size());
  for (const Size index : indices) counted.push_back(static_cast<int>(index + 1));
  return counted;
}

Rcpp::List describe(const Rcpp::XPtr<LogitData>& data) {
  Doubles means;
  for (const ColumnRange& range : data->ranges()) means.push_back(range.mean);
  const ResponseTotals& totals = data->totals();
  return Rcpp::List::create(
      Named("handle") = data, Named("device") = data->backend().info().id,
      Named("added_intercept") = data->added_intercept(),
      Named("ones") = static_cast<int>(data->ones() + 1), Named("means") = means,
      Named("weight") = totals.weight, Named("successes") = totals.successes,
      Named("saturated") = totals.saturated, Named("weighted_rows") = totals.weighted_rows,
      Named("fractional_successes") = totals.fractional_successes);
}

}  // namespace

// `inputs` is a list of x, y, weights and offset. Returns a description with a handle, or with the
// place of an unusable value.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_logit_data(const Rcpp::List& inputs, double rows, int columns, bool intercept,
                          SEXP device) {
  return r::guarded([&] {
    const std::vector<SEXP> given = {inputs[0], inputs[1], inputs[2], inputs[3]};
    const LogitInput input{r::expression_of(given[0]),
                           static_cast<Size>(rows),
                           columns,
                           intercept,
                           r::expression_of(given[1]),
                           r::expression_of(given[2]),
                           r::expression_of(given[3])};
    try {
      // The handle protects the inputs, which the CPU reads in place.
      return describe(Rcpp::XPtr<LogitData>(new LogitData(r::choose_backend(device, given), input),
                                            true, R_NilValue, inputs));
    } catch (const UnusableValue& bad) {
      return Rcpp::List::create(
          Named("unusable") = bad.argument, Named("row") = static_cast<double>(bad.row + 1),
          Named("column") = static_cast<double>(bad.column + 1), Named("value") = bad.value);
    }
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_logit_release(SEXP handle) { Rcpp::XPtr<LogitData>(handle).release(); }

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_logit_deviations(SEXP handle) {
  return r::guarded([&] { return r::logit_data(handle).standard_deviations(); });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_logit_maximise(SEXP handle, const std::vector<double>& fixed,
                              const std::vector<double>& start, double epsilon, int maxit,
                              SEXP prior) {
  return r::guarded([&] {
    NewtonSettings settings{fixed, start, epsilon, maxit, std::nullopt};
    if (prior != R_NilValue) settings.prior = r::prior_of(prior);
    const Maximum maximum = maximise(r::logit_data(handle), settings);
    return Rcpp::List::create(
        Named("coefficients") = maximum.coefficients,
        Named("estimated") = from_one(maximum.estimated), Named("root") = maximum.root,
        Named("deviances") = maximum.deviances, Named("iterations") = maximum.iterations,
        Named("converged") = maximum.converged, Named("diverging") = from_one(maximum.diverging));
  });
}
