#include <algorithm>
#include <memory>

#include "r_array.h"
#include "stats/moments.h"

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

Sample sample_of(SEXP x) {
  if (r::is_array(x) || DATAPTR_OR_NULL(x) != nullptr) {
    const Expr values = r::expression_of(x);
    return {values->length, values, nullptr};
  }
  const auto piece = std::make_shared<std::vector<double>>();
  return {XLENGTH(x), nullptr, [x, piece, type = r::vector_type(x)](Size first, Size count) {
            piece->resize(count);
            read_region(x, first, count, piece->data());
            return host_vector(piece->data(), type, count);
          }};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
double cpp_sum(SEXP x, bool na_rm, SEXP device) {
  return r::guarded([&] { return sum(r::choose_backend(device, {x}), sample_of(x), na_rm); });
}

// [[Rcpp::export(rng = false)]]
double cpp_pvar(SEXP samples, bool na_rm, SEXP device) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(samples);
    std::vector<Sample> all(arguments.size());
    std::transform(arguments.begin(), arguments.end(), all.begin(), sample_of);
    return pooled_variance(r::choose_backend(device, arguments), all, na_rm);
  });
}

// The least and the greatest value if there is one, and then NaN and NA if there is one.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_extremes(SEXP x) {
  return r::guarded([&] {
    const r::Held& held = r::held_in(x);
    const Summary summary = held.backend->reduce({{held.values, Statistic::kRange}}).front();
    std::vector<double> values;
    if (summary.least <= summary.greatest) values = {summary.least, summary.greatest};
    if ((summary.missing & kSawNan) != 0) values.push_back(R_NaN);
    if ((summary.missing & kSawNa) != 0) values.push_back(NA_REAL);
    return values;
  });
}
