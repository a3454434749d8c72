#include <chrono>

#include "inference/bounds.h"
#include "inference/diagnostics.h"
#include "inference/given_steps.h"
#include "inference/independence.h"
#include "inference/nuts.h"
#include "inference/objective.h"
#include "models/posterior/auxiliary_mode.h"
#include "models/posterior/target.h"
#include "r_models_data.h"
#include "runtime/host.h"
#include "runtime/random.h"
#include "runtime/registry.h"

using namespace gpubase;
using Doubles = std::vector<double>;
using Rcpp::as;
using Rcpp::Named;

namespace {

// NUTS gives the first streams of a seed to its chains.
constexpr std::uint32_t kFirstOtherStream = 1 << 16;
constexpr int kPointsAtOnce = 4;

Auxiliary auxiliary_of(const Rcpp::List& list) {
  return {list["weight"],
          list["log_response"],
          as<Doubles>(list["counts"]),
          as<Doubles>(list["count_weights"]),
          r::prior_of(list["prior"]),
          list["rate"]};
}

std::vector<Bound> bounds_of(const Doubles& least, const Doubles& greatest) {
  std::vector<Bound> bounds;
  for (std::size_t j = 0; j < least.size(); ++j) {
    if (std::isfinite(least[j])) bounds.push_back({static_cast<Size>(j), least[j], greatest[j]});
  }
  return bounds;
}

template <class Object>
Object* pointer_of(SEXP given) {
  return given == R_NilValue ? nullptr : Rcpp::XPtr<Object>(given).checked_get();
}

// From frozen_levels() in R.
FrozenLevels frozen_levels_of(const Rcpp::List& frozen) {
  using Indices = std::vector<SparseIndex>;
  std::vector<FrozenTier> tiers;
  for (const Rcpp::List tier : as<Rcpp::List>(frozen["tiers"])) {
    tiers.push_back({as<int>(tier["columns"]), as<int>(tier["width"]), as<int>(tier["parent"]),
                     as<int>(tier["offset"]), as<int>(tier["covariance"]),
                     as<Indices>(tier["parents"]), as<Doubles>(tier["information"]),
                     Rf_isNull(tier["prior"]) != 0 ? Prior{} : r::prior_of(tier["prior"]),
                     as<Doubles>(tier["units"]), as<double>(tier["knee"])});
  }
  const auto numbers = [&](const char* name) { return as<Doubles>(frozen[name]); };
  return {std::move(tiers),
          as<int>(frozen["shared"]),
          as<int>(frozen["given"]),
          as<double>(frozen["auxiliary"]),
          as<Indices>(frozen["places"]),
          numbers("origin"),
          numbers("basis"),
          numbers("root_prior"),
          numbers("shift_centres"),
          numbers("pulls"),
          numbers("couplings"),
          numbers("shifts")};
}

// From posterior_target() in R, or else the `objective` of a user's function with its `names`. With
// group terms, it takes so many points at a time.
std::unique_ptr<Target> target_of(const Rcpp::List& given, int chains = kPointsAtOnce) {
  if (given.containsElementNamed("objective")) {
    return std::make_unique<Target>(*pointer_of<Objective>(given["objective"]),
                                    Rf_xlength(given["names"]));
  }
  std::optional<Auxiliary> auxiliary;
  if (Rf_isNull(given["auxiliary"]) == 0) auxiliary = auxiliary_of(given["auxiliary"]);
  auto target = std::make_unique<Target>(
      Posterior(r::model_data(given["handle"]), r::prior_of(given["prior"]), std::move(auxiliary),
                pointer_of<Anchor>(given["anchor"])),
      bounds_of(as<Doubles>(given["least"]), as<Doubles>(given["greatest"])));
  if (Rf_isNull(given["groups"]) != 0) return target;
  const Rcpp::List groups = given["groups"];
  target->add_groups({*pointer_of<Sparse>(groups["design"]), frozen_levels_of(groups["frozen"]),
                      as<bool>(groups["keeps_levels"])},
                     chains, pointer_of<LevelAnchor>(groups["anchor"]));
  return target;
}

std::uint32_t seed_of(SEXP seed) { return static_cast<std::uint32_t>(as<int>(seed)); }

// Calls sample(approximation, output), which returns its number of passes.
template <class Names, class Sample>
Rcpp::List run_sampler(Target& made, const Rcpp::List& normal, Size draws,
                       const Names& record_names, const Sample& sample) {
  const Rcpp::NumericVector positions(r::allocate_vector(REALSXP, draws * made.reported_size()));
  const Rcpp::NumericVector records(
      r::allocate_vector(REALSXP, draws * static_cast<Size>(record_names.size())));
  const auto start = std::chrono::steady_clock::now();
  const Size passes =
      sample(Approximation{as<Doubles>(normal["centre"]), as<Doubles>(normal["root"]),
                           normal.containsElementNamed("scales") ? as<Doubles>(normal["scales"])
                                                                 : Doubles{}},
             SamplerOutput{REAL(positions), REAL(records)});
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  made.restore(draws, REAL(positions));
  return Rcpp::List::create(
      Named("draws") = positions, Named("records") = records,
      Named("record_names") = std::vector<std::string>(record_names.begin(), record_names.end()),
      Named("passes") = static_cast<double>(passes), Named("seconds") = seconds.count(),
      Named("resident_chains") = made.has_resident_chains());
}

}  // namespace

// The two functions are those of GivenSteps, with NULL for no step.
// [[Rcpp::export(rng = false)]]
void cpp_ascend(const std::vector<double>& start, const Rcpp::Function& rise_to,
                const Rcpp::Function& step_from, int most_steps) {
  r::guarded([&] {
    GivenSteps objective(
        to_eigen(start),
        [&](const Vector& point) { return as<double>(rise_to(from_eigen(point))); },
        [&]() -> std::optional<Vector> {
          const Rcpp::RObject step = step_from();
          if (step.isNULL()) return std::nullopt;
          return to_eigen(as<Doubles>(step));
        });
    StepCount steps{most_steps};
    run_newton(objective, steps);
  });
}

// See find_auxiliary_mode(). NULL if there is none.
// [[Rcpp::export(rng = false)]]
SEXP cpp_auxiliary_mode(const Rcpp::List& target, const std::vector<double>& coefficients,
                        double tilt, double start, bool is_near) {
  return r::guarded([&]() -> SEXP {
    const std::optional<AuxiliaryMode> mode =
        find_auxiliary_mode(r::model_data(target["handle"]), auxiliary_of(target["auxiliary"]),
                            coefficients, tilt, start, is_near);
    if (!mode) return R_NilValue;
    return Rcpp::List::create(Named("at") = mode->at, Named("sd") = mode->deviation);
  });
}

// NULL where the sampler is to use doubles. `point` has the coefficients, and theta if that varies.
// [[Rcpp::export(rng = false)]]
SEXP cpp_anchor(SEXP handle, const std::vector<double>& point, bool is_for_nuts) {
  return r::guarded([&]() -> SEXP {
    const ModelData& data = r::model_data(handle);
    if (!data.wants_anchor(is_for_nuts)) return R_NilValue;
    return Rcpp::XPtr<Anchor>(new Anchor(data, point));
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_anchor_did_most(SEXP anchor) {
  return anchor != R_NilValue && pointer_of<Anchor>(anchor)->did_most();
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sample_nuts(const Rcpp::List& target, const Rcpp::List& normal,
                           const Rcpp::List& settings, const Rcpp::Function& progress) {
  return r::guarded([&] {
    const std::unique_ptr<Target> made = target_of(target, settings["chains"]);
    const NutsSettings chosen{settings["chains"],
                              settings["warmup"],
                              settings["draws"],
                              settings["adapt_delta"],
                              settings["max_treedepth"],
                              as<std::string>(settings["metric"]) == "dense",
                              seed_of(settings["seed"]),
                              [&](Size iterations) { progress(static_cast<double>(iterations)); },
                              settings["thin"]};
    return run_sampler(*made, normal, Size{chosen.chains} * chosen.draws, kNutsRecords,
                       [&](const Approximation& start, const SamplerOutput& to) {
                         const auto make = [&](const team::Sampling& sampling) {
                           return made->chains(sampling, to);
                         };
                         return sample_nuts(make, start, chosen);
                       });
  });
}

// A pilot has random numbers of its own.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_sample_independently(const Rcpp::List& target, const Rcpp::List& normal,
                                    const Rcpp::List& settings, bool is_pilot) {
  return r::guarded([&] {
    const std::unique_ptr<Target> made = target_of(target);
    const IndependenceSettings chosen{settings["chains"], settings["draws"],
                                      seed_of(settings["seed"]),
                                      kFirstOtherStream + (is_pilot ? 1 : 0)};
    return run_sampler(*made, normal, Size{chosen.chains} * chosen.draws, kIndependenceRecords,
                       [&](const Approximation& shape, const SamplerOutput& to) {
                         return sample_independently(made->density(), shape, chosen, to);
                       });
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_seeded_uniforms(SEXP seed, double count) {
  return r::guarded([&] {
    Rcpp::NumericVector uniforms(r::allocate_vector(REALSXP, static_cast<Size>(count)));
    RandomStream random(seed_of(seed), kFirstOtherStream);
    std::generate(uniforms.begin(), uniforms.end(), [&] { return random.uniform(); });
    return uniforms;
  });
}

// The log posterior at each column of `points`, which are free of bounds.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector cpp_log_posterior(const Rcpp::List& target, const Rcpp::NumericMatrix& points) {
  return r::guarded([&] {
    Rcpp::NumericVector results(points.ncol());
    target_of(target)->density().values(points.ncol(), REAL(points), REAL(results));
    return results;
  });
}

// The same, after its gradient.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_posterior_gradient(const Rcpp::List& target,
                                           const Rcpp::NumericMatrix& points) {
  return r::guarded([&] {
    Rcpp::NumericMatrix results(points.nrow() + 1, points.ncol());
    const int most = Rf_isNull(target["groups"]) != 0 ? points.ncol() : kPointsAtOnce;
    const std::unique_ptr<Target> made = target_of(target, most);
    for (int first = 0; first < points.ncol(); first += most) {
      host().poll_interrupt();
      made->density().gradients(std::min(most, points.ncol() - first),
                                REAL(points) + Size{first} * points.nrow(),
                                REAL(results) + Size{first} * results.nrow());
    }
    return results;
  });
}

// What a sampler would keep of the point, but for the auxiliary parameter, which stays free.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_report_point(const Rcpp::List& target, const std::vector<double>& point) {
  return r::guarded([&] {
    return from_eigen(
        target_of(target)->report(0, {point.data(), static_cast<Size>(point.size())}));
  });
}

// The levels' design, from the slots of a dgCMatrix. It must be released.
// [[Rcpp::export(rng = false)]]
SEXP cpp_level_design(int rows, const Rcpp::IntegerVector& starts,
                      const Rcpp::IntegerVector& indices, const Rcpp::NumericVector& values,
                      const std::string& device) {
  return r::guarded([&]() -> SEXP {
    const HostSparse by_columns{starts.size() - 1, rows,          values.size(), starts.begin(),
                                indices.begin(),   values.begin()};
    return Rcpp::XPtr<Sparse>(
        new Sparse(upload_sparse(open_device(device), by_columns, DType::kDouble)));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_level_design_release(SEXP design) { Rcpp::XPtr<Sparse>(design).release(); }

// [[Rcpp::export(rng = false)]]
bool cpp_wants_anchor(SEXP handle) {
  return r::guarded([&] { return r::model_data(handle).wants_anchor(false); });
}

// It must be released before the data. `own` is as the point of cpp_anchor().
// [[Rcpp::export(rng = false)]]
SEXP cpp_level_anchor(SEXP handle, SEXP design, const std::string& device,
                      const std::vector<double>& own, const std::vector<double>& effects,
                      double precision, int chains) {
  return r::guarded([&]() -> SEXP {
    return Rcpp::XPtr<LevelAnchor>(
        new LevelAnchor(r::model_data(handle), *pointer_of<Sparse>(design), open_device(device),
                        {own, to_eigen(effects), precision}, std::max(chains, kPointsAtOnce)));
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_level_anchor_did_most(SEXP anchor) { return pointer_of<LevelAnchor>(anchor)->did_most(); }

// [[Rcpp::export(rng = false)]]
void cpp_level_anchor_release(SEXP anchor) { Rcpp::XPtr<LevelAnchor>(anchor).release(); }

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
