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
    std::vector<SEXP> arguments;
    std::vector<Sample> all;
    for (R_xlen_t i = 0; i < XLENGTH(samples); ++i) {
      arguments.push_back(VECTOR_ELT(samples, i));
      all.push_back(sample_of(arguments.back()));
    }
    return pooled_variance(r::choose_backend(device, arguments), all, na_rm);
  });
}
