#include <chrono>

#include "inference/diagnostics.h"
#include "inference/sampler.h"
#include "models/posterior.h"
#include "r_models_data.h"

using namespace gpubase;
using Rcpp::Named;

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_sample(SEXP handle, const Rcpp::List& prior, const std::vector<double>& centre,
                            const std::vector<double>& root, const Rcpp::List& settings,
                            const Rcpp::Function& progress) {
  return r::guarded([&] {
    const SamplerSettings chosen{
        settings["chains"],
        settings["warmup"],
        settings["draws"],
        settings["adapt_delta"],
        settings["max_treedepth"],
        static_cast<std::uint32_t>(Rcpp::as<int>(settings["seed"])),
        [&](Size iterations) { progress(static_cast<double>(iterations)); }};
    const Size draws = Size{chosen.chains} * chosen.draws;
    const Rcpp::NumericVector positions(
        r::allocate_vector(REALSXP, draws * static_cast<Size>(centre.size())));
    const Rcpp::NumericVector records(
        r::allocate_vector(REALSXP, draws * Size{kSamplerRecords.size()}));
    Posterior posterior(r::model_data(handle), r::prior_of(prior), chosen.chains);
    const auto start = std::chrono::steady_clock::now();
    const Size passes =
        sample_nuts(posterior, centre, root, chosen, {REAL(positions), REAL(records)});
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    return Rcpp::List::create(
        Named("draws") = positions, Named("records") = records,
        Named("record_names") =
            std::vector<std::string>(kSamplerRecords.begin(), kSamplerRecords.end()),
        Named("passes") = static_cast<double>(passes), Named("seconds") = seconds.count());
  });
}

// For each column of `points`, the gradient and then the value of the log posterior.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_model_gradient(SEXP handle, const Rcpp::List& prior,
                                       const Rcpp::NumericMatrix& points) {
  return r::guarded([&] {
    Rcpp::NumericMatrix results(points.nrow() + 1, points.ncol());
    Posterior(r::model_data(handle), r::prior_of(prior), points.ncol())
        .run(points.ncol(), REAL(points), REAL(results));
    return results;
  });
}

// `draws` is an array of draws by chains by variables.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_diagnose(const Rcpp::NumericVector& draws) {
  return r::guarded([&] {
    const Rcpp::IntegerVector extents = draws.attr("dim");
    const std::vector<Convergence> results =
        diagnose(REAL(draws), extents[0], extents[1], extents[2],
                 [](double probability) { return R::qnorm(probability, 0, 1, 1, 0); });
    Rcpp::NumericMatrix table(extents[2], 3);
    for (int row = 0; row < extents[2]; ++row) {
      table(row, 0) = results[row].rhat;
      table(row, 1) = results[row].bulk_ess;
      table(row, 2) = results[row].tail_ess;
    }
    return table;
  });
}

// [[Rcpp::export(rng = false)]]
double cpp_mean_ess(const Rcpp::NumericVector& values, int chains) {
  return r::guarded([&] { return mean_ess(REAL(values), values.size() / chains, chains); });
}
