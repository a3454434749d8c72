// Sums, extremes and means, of a whole array or along a margin.

#include <climits>
#include <cmath>
#include <string_view>

#include "array/fusion.h"
#include "array/primitives.h"
#include "exec/moments.h"
#include "r_array_plain.h"

using namespace gpubase;

namespace {

bool is_whole(DType type) { return type == DType::kInteger || type == DType::kLogical; }

double total_of(const r::Held& held, bool skips_missing) {
  return sum({held.device}, {held.values->length, held.values, nullptr, nullptr}, skips_missing);
}

Summary range_of(Device& device, const Expr& values) {
  return device.arrays().reduce({{values, Statistic::kRange}}).front();
}

SEXP number_for(DType type, double value) {
  if (!is_whole(type)) return Rf_ScalarReal(value);
  return Rf_ScalarInteger(std::isnan(value) ? NA_INTEGER : static_cast<int>(value));
}

// Whole numbers that overflow become a double.
SEXP sum_for(const r::Held& held, bool skips_missing) {
  const double total = total_of(held, skips_missing);
  return std::abs(total) > INT_MAX ? Rf_ScalarReal(total) : number_for(held.values->type, total);
}

// `decisive` is the value of which one is enough.
SEXP logic_for(const r::Held& held, bool decisive, bool skips_missing) {
  const Summary found = range_of(*held.device, coerce(*held.device, held.values, DType::kLogical));
  if (decisive ? found.greatest == 1 : found.least == 0) return Rf_ScalarLogical(decisive ? 1 : 0);
  return Rf_ScalarLogical(found.missing != 0 && !skips_missing ? NA_LOGICAL : decisive ? 0 : 1);
}

// NULL if nothing is left, of which R warns.
SEXP extremes_for(std::string_view name, const r::Held& held, bool skips_missing) {
  Summary found = range_of(*held.device, held.values);
  if (found.missing != 0 && !skips_missing) {
    found.least = found.greatest = (found.missing & kSawNa) != 0 ? NA_REAL : R_NaN;
  }
  if (found.least > found.greatest) return R_NilValue;
  const DType type = held.values->type;
  if (name != "range") return number_for(type, name == "min" ? found.least : found.greatest);
  const Rcpp::Shield<SEXP> ends(Rf_allocVector(REALSXP, 2));
  REAL(ends)[0] = found.least;
  REAL(ends)[1] = found.greatest;
  return Rf_coerceVector(ends, is_whole(type) ? INTSXP : REALSXP);
}

}  // namespace

// `name` is one of R's Summary group. NULL unless it has one array of numbers to summarise.
// [[Rcpp::export(rng = false)]]
SEXP cpp_summarise_one(const std::string& name, SEXP arguments, SEXP na_rm) {
  return r::guarded([&] {
    if (XLENGTH(arguments) != 1 || r::names_of(arguments) != R_NilValue) return R_NilValue;
    SEXP x = VECTOR_ELT(arguments, 0);
    if (!r::is_array(x) || !r::is_numbers(x) || !r::is_flag(na_rm) || name == "prod")
      return R_NilValue;
    const bool skips_missing = LOGICAL_ELT(na_rm, 0) != 0;
    const r::Held held = r::held_in(x);
    if (name == "sum") return sum_for(held, skips_missing);
    if (name != "any" && name != "all") return extremes_for(name, held, skips_missing);
    return is_whole(held.values->type) ? logic_for(held, name == "any", skips_missing) : R_NilValue;
  });
}

// NULL unless `x` is an array of numbers, and `na_rm` is TRUE or FALSE.
// [[Rcpp::export(rng = false)]]
SEXP cpp_mean(SEXP x, SEXP na_rm) {
  return r::guarded([&] {
    if (!r::is_array(x) || !r::is_numbers(x) || !r::is_flag(na_rm)) return R_NilValue;
    const bool skips_missing = LOGICAL_ELT(na_rm, 0) != 0;
    const r::Held held = r::held_in(x);
    Device& device = *held.device;
    const Size length = held.values->length;
    if (held.values->type == DType::kLogical && !skips_missing)
      return Rf_ScalarReal(total_of(held, false) / static_cast<double>(length));
    const Expr folded =
        fold_along(device, coerce(device, held.values, DType::kDouble),
                   skips_missing ? Fold::kMeanOfPresent : Fold::kMean, {1, length, 1}, R_NaN);
    double mean = 0;
    Values(device, folded).read(0, 1, &mean, DType::kDouble);
    return Rf_ScalarReal(mean);
  });
}

// rowSums() and its siblings, for an array of numbers that is taken as a matrix of these `extents`.
// Without them, it gives NULL unless `x` is a matrix and the other arguments are the usual ones.
// [[Rcpp::export(rng = false)]]
SEXP cpp_margin(SEXP x, bool is_mean, bool keeps_rows, SEXP na_rm, SEXP dims, SEXP extents) {
  return r::guarded([&] {
    SEXP names = R_NilValue;
    if (extents == R_NilValue) {
      extents = r::dim_of(x);
      const bool is_first = Rf_isObject(dims) == FALSE && Rf_isNumeric(dims) == TRUE &&
                            TYPEOF(dims) != LGLSXP && XLENGTH(dims) == 1 && Rf_asReal(dims) == 1;
      if (!r::is_array(x) || !r::is_numbers(x) || Rf_xlength(extents) != 2 || !r::is_flag(na_rm) ||
          !is_first)
        return R_NilValue;
      names = r::labels_of(x, keeps_rows ? 0 : 1);
    }
    const auto extent = [&](int axis) {
      return r::to_size(TYPEOF(extents) == INTSXP ? INTEGER_ELT(extents, axis)
                                                  : REAL_ELT(extents, axis));
    };
    const Axis axis = keeps_rows ? Axis{extent(0), extent(1), 1} : Axis{1, extent(0), extent(1)};
    const bool skips_missing = LOGICAL_ELT(na_rm, 0) != 0;
    const r::Held held = r::held_in(x);
    Device& device = *held.device;
    Expr values = held.values;
    if (!is_real(values->type)) values = coerce(device, values, DType::kDouble);
    if (skips_missing && !is_mean) {
      values = apply(device, "ifelse",
                     {apply(device, "is.na", {values}), scalar(0, DType::kLogical), values});
    }
    const Fold fold = !is_mean ? Fold::kSum : skips_missing ? Fold::kMeanOfPresent : Fold::kMean;
    values = fold_along(device, values, fold, axis, is_mean ? R_NaN : 0);
    return r::make_object(device, values, r::make_shape(R_NilValue, R_NilValue, names));
  });
}
