#include <algorithm>
#include <memory>

#include "exec/moments.h"
#include "r_array.h"
#include "r_models_query.h"

using namespace gpubase;

namespace {

void read_region(SEXP x, Size first, Size count, void* to) {
  r::protect_unwinding([&] {
    if (TYPEOF(x) == REALSXP) {
      REAL_GET_REGION(x, first, count, static_cast<double*>(to));
    } else if (TYPEOF(x) == INTSXP) {
      INTEGER_GET_REGION(x, first, count, static_cast<int*>(to));
    } else {
      LOGICAL_GET_REGION(x, first, count, static_cast<int*>(to));
    }
    return R_NilValue;
  });
}

// Shards come as the function that asks their workers.
bool is_remote(SEXP x) { return TYPEOF(x) == CLOSXP; }

Sample sample_of(SEXP x) {
  if (is_remote(x)) {
    return {0, nullptr, nullptr, [x](const Measure& measure) {
              const Rcpp::List answers = Rcpp::Function(x)(
                  Rcpp::List::create(Rcpp::_["statistic"] = static_cast<int>(measure.statistic),
                                     Rcpp::_["power"] = measure.power));
              Summaries all;
              for (const Rcpp::List one : answers) merge_each(all, r::summaries_of(one));
              return all;
            }};
  }
  if (r::is_array(x) || DATAPTR_OR_NULL(x) != nullptr) {
    const Expr values = r::expression_of(x);
    return {values->length, values, nullptr, nullptr};
  }
  const auto piece = std::make_shared<std::vector<double>>();
  return {XLENGTH(x), nullptr,
          [x, piece, type = r::vector_type(x)](Size first, Size count) {
            piece->resize(count);
            read_region(x, first, count, piece->data());
            return host_vector(piece->data(), type, count);
          },
          nullptr};
}

std::vector<Sample> samples_of(const std::vector<SEXP>& arguments) {
  std::vector<Sample> samples(arguments.size());
  std::transform(arguments.begin(), arguments.end(), samples.begin(), sample_of);
  return samples;
}

Team team_for(SEXP device_id, const std::vector<SEXP>& arguments) {
  if (std::all_of(arguments.begin(), arguments.end(), is_remote)) return {};
  Job job;
  for (SEXP x : arguments) {
    if (r::is_number_vector(x))
      job.read_bytes += static_cast<double>(XLENGTH(x) * size_of(r::vector_type(x)));
  }
  job.moved_bytes = job.read_bytes;
  return r::choose_team(device_id, arguments, job);
}

}  // namespace

// [[Rcpp::export(rng = false)]]
double cpp_sum(SEXP x, bool na_rm, SEXP device_id) {
  return r::guarded([&] { return sum(team_for(device_id, {x}), sample_of(x), na_rm); });
}

// [[Rcpp::export(rng = false)]]
double cpp_pvar(SEXP samples, bool na_rm, SEXP device_id) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(samples);
    return pooled_variance(team_for(device_id, arguments), samples_of(arguments), na_rm);
  });
}

// A worker's answer for its parts of one sample.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_summarise_parts(SEXP parts, const Rcpp::List& question, SEXP device_id) {
  return r::guarded([&] {
    const Measure measure{static_cast<Statistic>(Rcpp::as<int>(question["statistic"])),
                          question["power"]};
    Summaries all;
    for (SEXP part : r::elements_of(parts)) {
      merge_each(all, summarise(team_for(device_id, {part}), {sample_of(part)}, measure));
    }
    return r::to_r(all);
  });
}

// The least and the greatest value if there is one, and then NaN and NA if there is one.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_extremes(SEXP x) {
  return r::guarded([&] {
    const r::Held& held = r::held_in(x);
    const Summary summary =
        held.device->arrays().reduce({{held.values, Statistic::kRange}}).front();
    std::vector<double> values;
    if (summary.least <= summary.greatest) values = {summary.least, summary.greatest};
    if ((summary.missing & kSawNan) != 0) values.push_back(R_NaN);
    if ((summary.missing & kSawNa) != 0) values.push_back(NA_REAL);
    return values;
  });
}
