#include <array>

#include "array/fusion.h"
#include "array/groups.h"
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

// Wraps what make(device, values) gives.
template <class Make>
SEXP derive(SEXP x, const Make& make) {
  return r::guarded([&] {
    const r::Held& held = r::held_in(x);
    return r::make_object(*held.device, make(*held.device, held.values));
  });
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_fold(SEXP x, const std::string& name, double inner, double length, double outer,
              double of_nothing) {
  return derive(x, [&](Device& device, const Expr& values) {
    return fold_along(device, values, parse_fold(name),
                      {r::to_size(inner), r::to_size(length), r::to_size(outer)}, of_nothing);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_scan(SEXP x, const std::string& name) {
  return derive(x, [&](Device& device, const Expr& values) {
    return scan(device, values, parse_fold(name));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_scan_runs(SEXP x, const std::string& name, double length) {
  return derive(x, [&](Device& device, const Expr& values) {
    return scan_runs(device, values, parse_fold(name), r::to_size(length));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_transpose(SEXP x, double rows) {
  return derive(x, [&](Device& device, const Expr& values) {
    return transposed(device, values, r::to_size(rows));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_reversed(SEXP x) {
  return derive(x, [&](Device& device, const Expr& values) {
    return take(device, values, index_scalar(values->length - 1) - counter(values->length));
  });
}

// `rank` counts from 1.
// [[Rcpp::export(rng = false)]]
SEXP cpp_select(SEXP x, double length, double rank) {
  return derive(x, [&](Device& device, const Expr& values) {
    return select_rank(device, values, r::to_size(length), r::to_size(rank) - 1);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_sort_greatest(SEXP x, double length, double count) {
  return derive(x, [&](Device& device, const Expr& values) {
    return sort_greatest(device, values, r::to_size(length), r::to_size(count));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_scatter_indices(SEXP positions, double length, bool may_repeat) {
  return derive(positions, [&](Device& device, const Expr& values) {
    return scatter_indices(device, values, r::to_size(length), may_repeat);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_true_positions(SEXP mask, bool keeps_missing) {
  return derive(mask, [&](Device& device, const Expr& values) {
    return true_positions(device, values, keeps_missing);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_from_one(SEXP indices, double length) {
  return derive(indices, [&](Device& device, const Expr& values) {
    const bool is_long = length > std::numeric_limits<std::int32_t>::max();
    if (is_long && !device.info().has_doubles) {
      throw Error(ErrorKind::kDevice,
                  "Positions beyond 2^31 - 1 need doubles, which this device lacks.");
    }
    const Expr positions = coerce(device, apply(device, "+", {values, scalar(1)}),
                                  is_long ? DType::kDouble : DType::kInteger);
    return apply(device, "ifelse",
                 {apply(device, ">=", {values, scalar(0)}), positions,
                  scalar(double_na(), DType::kLogical)});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_concatenate(SEXP parts) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(parts);
    Device& device = r::choose_device(R_NilValue, arguments);
    return r::make_object(device, concatenate(device, r::operands_of(device, arguments)));
  });
}

// `metric` counts from 1. NULL if the device has nothing better than a fold.
// [[Rcpp::export(rng = false)]]
SEXP cpp_distances(SEXP x, int rows, int metric) {
  return r::guarded([&] {
    const Array matrix = r::array_of(x);
    Device& device = *matrix.device;
    const Array result = allocate_array(device, matrix.type, Size{rows} * (rows - 1) / 2);
    const bool is_done = device.arrays().distances(
        static_cast<DistanceMetric>(metric - 1), matrix.type,
        MatrixView::dense(*matrix.buffer, rows, matrix.length / rows), *result.buffer);
    return is_done ? r::make_object(result) : R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_count_by_group(SEXP codes, int first, double count) {
  return derive(codes, [&](Device& device, const Expr& values) {
    return count_by_group(device, values, first, r::to_size(count));
  });
}

// NULL if the device has nothing better than a sort.
// [[Rcpp::export(rng = false)]]
SEXP cpp_fold_by_group(SEXP x, const std::string& name, SEXP codes, int first, double count) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {x, codes});
    const Expr result = fold_by_group(device, r::expression_of(x), parse_fold(name),
                                      r::expression_of(codes), first, r::to_size(count));
    return result ? r::make_object(device, result) : R_NilValue;
  });
}
