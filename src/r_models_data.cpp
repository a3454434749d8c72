#include "r_models_data.h"

#include "models/maximum/scoring.h"
#include "models/rows/model_rows.h"
#include "models/rows/sparse_design.h"
#include "r_array.h"
#include "r_linalg_sparse.h"
#include "r_models_design.h"
#include "r_models_query.h"

using namespace gpubase;
using Doubles = std::vector<double>;
using Rcpp::Named;

Prior r::prior_of(const Rcpp::List& prior) {
  return {Rcpp::as<Doubles>(prior["location"]), Rcpp::as<Doubles>(prior["scale"]),
          Rcpp::as<Doubles>(prior["df"]),       Rcpp::as<int>(prior["centred"]) - 1,
          Rcpp::as<Doubles>(prior["centre"]),   Rcpp::as<double>(prior["weight"])};
}

namespace {

std::vector<int> from_one(const std::vector<Size>& indices) {
  std::vector<int> counted;
  counted.reserve(indices.size());
  for (const Size index : indices) counted.push_back(static_cast<int>(index + 1));
  return counted;
}

Rcpp::List describe(const Rcpp::XPtr<ModelData>& data) {
  Doubles means;
  Doubles sizes;
  for (const ColumnRange& range : data->ranges()) {
    means.push_back(range.mean);
    sizes.push_back(std::max(-range.least, range.greatest));
  }
  const ResponseTotals& totals = data->totals();
  return Rcpp::List::create(
      Named("handle") = data, Named("rows") = totals.rows,
      Named("added_intercept") = data->added_intercept(),
      Named("ones") = static_cast<int>(data->ones() + 1),
      Named("is_resident") = data->is_resident(), Named("means") = means, Named("sizes") = sizes,
      Named("weight") = totals.weight, Named("successes") = totals.successes,
      Named("saturated") = totals.saturated, Named("weighted_rows") = totals.weighted_rows,
      Named("fractional_successes") = totals.fractional_successes);
}

// Rows on a cluster's workers, behind the R function that asks them.
class RemoteRows final : public Rows {
 public:
  explicit RemoteRows(SEXP ask) : ask_(ask) {}

  Answer answer(const Query& query) override {
    const Rcpp::List answers = Rcpp::Function(ask_)(r::to_r(query));
    Answer all;
    for (const Rcpp::List one : answers) all.merge(r::answer_of(one));
    return all;
  }

 private:
  SEXP ask_;
};

template <class Work>
SEXP or_unusable(const Work& work) {
  return r::guarded([&]() -> SEXP {
    try {
      return work();
    } catch (const UnusableValue& bad) {
      return Rcpp::List::create(
          Named("unusable") = bad.argument, Named("part") = static_cast<double>(bad.part + 1),
          Named("row") = static_cast<double>(bad.row + 1),
          Named("column") = static_cast<double>(bad.column + 1), Named("value") = bad.value);
    }
  });
}

// A survey and about six Newton passes. A sampler evaluates `points` in so many further `passes`.
Job fit_job(const std::vector<ModelInput>& inputs, double points, double passes) {
  constexpr double kNewtonPasses = 6;
  constexpr double kWorkOfRow = 100;
  Job job;
  job.waits = 3 * kNewtonPasses + passes;
  for (const ModelInput& input : inputs) {
    const auto rows = static_cast<double>(input.rows);
    const auto width = static_cast<double>(input.columns + 1);
    job.moved_bytes += rows * width * sizeof(double);
    job.multiply_adds += kNewtonPasses * rows * (width * width + kWorkOfRow);
    job.float_multiply_adds += points * rows * 2 * (width + kWorkOfRow / 4);
  }
  job.read_bytes = job.moved_bytes * (1 + kNewtonPasses + passes);
  return job;
}

Precision precision_of(const std::string& name) {
  return name == "auto"    ? Precision::kAuto
         : name == "mixed" ? Precision::kMixed
                           : Precision::kDouble;
}

// Each of `parts` is a list of x or a design, y, weights, offset and the numbers of rows and
// columns.
struct Inputs {
  std::vector<ModelInput> parts;
  std::vector<SEXP> objects;
};

Inputs inputs_of(SEXP parts) {
  std::vector<ModelInput> inputs;
  std::vector<SEXP> all;
  for (SEXP part : r::elements_of(parts)) {
    const std::vector<SEXP> given = r::elements_of(part);
    const bool is_design = TYPEOF(given[0]) == VECSXP;
    inputs.push_back({is_design ? nullptr : r::expression_of(given[0]),
                      r::to_size(Rf_asReal(given[4])), r::to_size(Rf_asReal(given[5])),
                      r::expression_of(given[1]), r::expression_of(given[2]),
                      r::expression_of(given[3]),
                      is_design ? std::make_shared<Design>(r::design_of(given[0])) : nullptr});
    all.insert(all.end(), given.begin(), given.end());
  }
  return {inputs, all};
}

std::unique_ptr<Rows> place(SEXP parts, SEXP device_id, bool must_stay) {
  const Inputs inputs = inputs_of(parts);
  const Team team = r::choose_team(device_id, inputs.objects, fit_job(inputs.parts, 0, 0));
  return place_rows(team, inputs.parts, must_stay);
}

}  // namespace

// The one device for a fit of these parts, whose sampler evaluates `points` in so many `passes`.
// [[Rcpp::export(rng = false)]]
std::string cpp_model_device(SEXP parts, const Rcpp::List& family, SEXP device_id, double points,
                             double passes, bool needs_doubles) {
  return r::guarded([&] {
    const Inputs inputs = inputs_of(parts);
    Job job = fit_job(inputs.parts, points, passes);
    if (needs_doubles || !traits_of(r::family_of(family)).has_remainder())
      job.multiply_adds += std::exchange(job.float_multiply_adds, 0);
    const Device& device = *r::choose_team(device_id, inputs.objects, job).front();
    if (needs_doubles && !device.info().has_doubles) {
      throw Error(ErrorKind::kDevice, "Device " + in_quotes(device.info().id) +
                                          " has no double precision. Leave `precision` at "
                                          "\"auto\", or use `device = \"cpu\"`.");
    }
    return device.info().id;
  });
}

// `source` is the parts, or the function that asks the workers. Returns a description with a
// handle, or with the place of an unusable value. The handle protects the source, which is read in
// place.
// [[Rcpp::export(rng = false)]]
SEXP cpp_model_data(SEXP source, bool intercept, const Rcpp::List& family, SEXP device_id,
                    bool must_stay, const std::string& precision) {
  return or_unusable([&] {
    std::unique_ptr<Rows> rows = TYPEOF(source) == CLOSXP ? std::make_unique<RemoteRows>(source)
                                                          : place(source, device_id, must_stay);
    return describe(Rcpp::XPtr<ModelData>(
        new ModelData(std::move(rows), intercept, r::family_of(family), precision_of(precision)),
        true, R_NilValue, source));
  });
}

// The same for a gpu_sparse, and a list of y, weights and offset.
// [[Rcpp::export(rng = false)]]
SEXP cpp_model_sparse_data(SEXP x, SEXP vectors, bool intercept, const Rcpp::List& family,
                           SEXP device_id) {
  return or_unusable([&] {
    const Sparse& design = r::sparse_in(x);
    const std::vector<SEXP> given = r::elements_of(vectors);
    r::device_of(design, device_id, given);
    auto rows = std::make_unique<SparseDesign>(design, r::expression_of(given.at(0)),
                                               r::expression_of(given.at(1)),
                                               r::expression_of(given.at(2)));
    return describe(
        Rcpp::XPtr<ModelData>(new ModelData(std::move(rows), intercept, r::family_of(family))));
  });
}

// A worker's parts.
// [[Rcpp::export(rng = false)]]
SEXP cpp_model_rows(SEXP parts, SEXP device_id) {
  return r::guarded([&]() -> SEXP {
    return Rcpp::XPtr<Rows>(place(parts, device_id, false).release(), true, R_NilValue, parts);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_model_answer(SEXP rows, const Rcpp::List& query) {
  return or_unusable([&]() -> SEXP {
    return r::to_r(Rcpp::XPtr<Rows>(rows).checked_get()->answer(r::query_of(query)));
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_model_release_rows(SEXP rows) { Rcpp::XPtr<Rows>(rows).release(); }

// [[Rcpp::export(rng = false)]]
void cpp_model_release(SEXP handle) { Rcpp::XPtr<ModelData>(handle).release(); }

// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_model_deviations(SEXP handle) {
  return r::guarded([&] { return r::model_data(handle).standard_deviations(); });
}

// [[Rcpp::export(rng = false)]]
void cpp_model_set_theta(SEXP handle, double theta) {
  Rcpp::XPtr<ModelData>(handle).checked_get()->set_theta(theta);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_model_maximise(SEXP handle, const std::vector<double>& fixed,
                              const std::vector<double>& start, double epsilon, int maxit,
                              SEXP prior, bool is_near, const std::vector<double>& refuge) {
  return r::guarded([&] {
    NewtonSettings settings{fixed, start, epsilon, maxit, std::nullopt, is_near, refuge};
    if (prior != R_NilValue) settings.prior = r::prior_of(prior);
    const Maximum maximum = maximise(r::model_data(handle), settings);
    return Rcpp::List::create(
        Named("coefficients") = maximum.coefficients, Named("last_step") = maximum.last_step,
        Named("estimated") = from_one(maximum.estimated), Named("root") = maximum.root,
        Named("deviances") = maximum.deviances, Named("iterations") = maximum.iterations,
        Named("pearson") = maximum.pearson, Named("first_gain") = maximum.first_gain,
        Named("is_at_boundary") = maximum.is_at_boundary, Named("converged") = maximum.converged,
        Named("is_mixed") = maximum.is_mixed, Named("diverging") = from_one(maximum.diverging));
  });
}
