#include <array>

#include "array/primitives.h"
#include "r_array.h"

using namespace gpubase;

namespace {

Fold parse_fold(const std::string& name) {
  constexpr std::array kNames = {"sum",   "mean",     "mean_of_present", "product",
                                 "least", "greatest", "first_greatest"};
  const auto* found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end())
    throw Error(ErrorKind::kInput, "There is no fold " + in_quotes(name) + '.');
  return static_cast<Fold>(found - kNames.begin());
}

// Wraps what make(backend, values) gives.
template <class Make>
SEXP derive(SEXP x, const Make& make) {
  return r::guarded([&] {
    const r::Held& held = r::held_in(x);
    return r::make_object(*held.backend, make(*held.backend, held.values));
  });
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_fold(SEXP x, const std::string& name, double inner, double length, double outer,
              double of_nothing) {
  return derive(x, [&](Backend& backend, const Expr& values) {
    return fold_along(backend, values, parse_fold(name),
                      {r::to_size(inner), r::to_size(length), r::to_size(outer)}, of_nothing);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_scan(SEXP x, const std::string& name) {
  return derive(x, [&](Backend& backend, const Expr& values) {
    return scan(backend, values, parse_fold(name));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_transpose(SEXP x, double rows) {
  return derive(x, [&](Backend& backend, const Expr& values) {
    return transposed(backend, values, r::to_size(rows));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_scatter_indices(SEXP positions, double length, bool may_repeat) {
  return derive(positions, [&](Backend& backend, const Expr& values) {
    return scatter_indices(backend, values, r::to_size(length), may_repeat);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_concatenate(SEXP parts) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(parts);
    Backend& backend = r::choose_backend(R_NilValue, arguments);
    return r::make_object(backend, concatenate(backend, r::operands_of(backend, arguments)));
  });
}
