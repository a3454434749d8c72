// The usual cases of c(), cbind(), t(), rep(), outer() and sweep().

#include <algorithm>
#include <climits>
#include <cmath>
#include <optional>

#include "array/fusion.h"
#include "array/primitives.h"
#include "r_array_plain.h"

using namespace gpubase;

namespace {

bool is_matrix(SEXP x) { return Rf_xlength(r::dim_of(x)) == 2; }

Size width_of(SEXP part) { return is_matrix(part) ? INTEGER_ELT(r::dim_of(part), 1) : 1; }

// Empty unless each part has that many rows, or is one of R's numbers.
std::optional<Size> common_rows(const std::vector<SEXP>& parts) {
  Size rows = 0;
  for (SEXP part : parts) rows = std::max<Size>(rows, XLENGTH(part) / width_of(part));
  const auto fits = [&](SEXP part) {
    if (r::dim_of(part) != R_NilValue)
      return is_matrix(part) && XLENGTH(part) == rows * width_of(part);
    return XLENGTH(part) == rows || (XLENGTH(part) == 1 && !r::is_array(part));
  };
  return std::all_of(parts.begin(), parts.end(), fits) ? std::optional(rows) : std::nullopt;
}

// The first part that has them gives the names, although ?cbind prefers a matrix.
SEXP row_names(const std::vector<SEXP>& parts, Size rows) {
  for (SEXP part : parts) {
    SEXP names = is_matrix(part) ? r::labels_of(part, 0) : r::names_of(part);
    if (Rf_xlength(names) == rows) return names;
  }
  return R_NilValue;
}

// A vector's column is named as its argument is, or after the variable that holds it.
SEXP column_names(const std::vector<SEXP>& parts, SEXP arguments, Size columns) {
  const Rcpp::Shield<SEXP> names(r::allocate_vector(STRSXP, columns));
  bool has_names = false;
  Size at = 0;
  for (SEXP part : parts) {
    SEXP own = r::labels_of(part, 1);
    for (R_xlen_t j = 0; j < Rf_xlength(own); ++j)
      SET_STRING_ELT(names, at + j, STRING_ELT(own, j));
    SEXP label = TAG(arguments) != R_NilValue ? TAG(arguments) : CAR(arguments);
    const bool is_labelled = !is_matrix(part) && TYPEOF(label) == SYMSXP;
    if (is_labelled) SET_STRING_ELT(names, at, PRINTNAME(label));
    has_names = has_names || is_labelled || own != R_NilValue;
    at += width_of(part);
    arguments = CDR(arguments);
  }
  return has_names ? static_cast<SEXP>(names) : R_NilValue;
}

bool is_vector(SEXP x) { return r::dim_of(x) == R_NilValue; }

// 0 unless it is one whole number in R's memory, from 1 to 2^31 - 1.
Size count_in(SEXP x) {
  if (Rf_isObject(x) == TRUE || !r::is_plain(x) || XLENGTH(x) != 1) return 0;
  const double number = Rf_asReal(x);
  const bool is_count = number >= 1 && number <= INT_MAX && number == std::floor(number);
  return is_count ? static_cast<Size>(number) : 0;
}

// As rep(x, each = each, length.out = length).
Expr repeated(Device& device, SEXP x, Size each, Size length) {
  Expr values = r::operand_of(device, x);
  if (values->is_scalar()) values = cast(values, type_on(device, values->type));
  return take(device, values, counter(length, {each, XLENGTH(x)}));
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_combine_if_plain(SEXP arguments) {
  return r::guarded([&] {
    const std::vector<SEXP> parts = r::elements_of(arguments);
    const auto is_named = [](SEXP x) { return r::names_of(x) != R_NilValue; };
    if (!r::are_plain(parts) || is_named(arguments) ||
        std::any_of(parts.begin(), parts.end(), is_named))
      return R_NilValue;
    Device& device = r::choose_device(R_NilValue, parts);
    return r::make_object(device, concatenate(device, r::operands_of(device, parts)));
  });
}

// `call` has the code of the arguments, after its function.
// [[Rcpp::export(rng = false)]]
SEXP cpp_cbind_if_plain(SEXP arguments, SEXP call, SEXP deparse_level) {
  return r::guarded([&] {
    const std::vector<SEXP> parts = r::elements_of(arguments);
    const auto is_float = [](SEXP x) { return r::element_type(x) == DType::kFloat; };
    if (!r::is_plain(deparse_level) || Rf_asReal(deparse_level) != 1 || !r::are_plain(parts) ||
        Rf_xlength(call) != XLENGTH(arguments) + 1 ||
        std::any_of(parts.begin(), parts.end(), is_float))
      return R_NilValue;
    const Size rows = common_rows(parts).value_or(0);
    Size columns = 0;
    for (SEXP part : parts) columns += width_of(part);
    if (rows == 0 || std::max(rows, columns) > INT_MAX) return R_NilValue;
    Device& device = r::choose_device(R_NilValue, parts);
    std::vector<Expr> values = r::operands_of(device, parts);
    for (Expr& part : values) {
      if (part->is_scalar() && part->length == 1) part = scalar(part->scalar, part->type, rows);
    }
    const Rcpp::Shield<SEXP> labels(column_names(parts, CDR(call), columns));
    return r::make_matrix(device, concatenate(device, values), rows, columns,
                          row_names(parts, rows), labels);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_transpose_if_plain(SEXP x) {
  return r::guarded([&] {
    if (!r::are_plain({x}) || !is_matrix(x) || r::names_of(r::dim_of(x)) != R_NilValue ||
        r::names_of(r::dimnames_of(x)) != R_NilValue)
      return R_NilValue;
    const r::Held held = r::held_in(x);
    const Size rows = INTEGER_ELT(r::dim_of(x), 0);
    return r::make_matrix(*held.device, transposed(*held.device, held.values, rows), width_of(x),
                          rows, r::labels_of(x, 1), r::labels_of(x, 0));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_repeat_if_plain(SEXP x, SEXP times, SEXP each) {
  return r::guarded([&] {
    const double copies = static_cast<double>(count_in(times) * count_in(each));
    if (!r::are_plain({x}) || r::names_of(x) != R_NilValue || copies == 0) return R_NilValue;
    Device& device = r::home_of(x);
    const Size length = r::to_size(copies * static_cast<double>(XLENGTH(x)));
    return r::make_object(device, repeated(device, x, count_in(each), length));
  });
}

// outer() of two vectors with an operator. Base R makes the default a matrix product, which is
// never integer, and that is asked for with `is_real`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_outer_if_plain(SEXP x, SEXP y, const std::string& name, bool is_real) {
  return r::guarded([&] {
    if (!r::are_plain({x, y}) || !is_vector(x) || !is_vector(y) ||
        std::max(XLENGTH(x), XLENGTH(y)) > INT_MAX || XLENGTH(x) * XLENGTH(y) > kLongestArray)
      return R_NilValue;
    Device& device = r::choose_device(R_NilValue, {x, y});
    const Size length = XLENGTH(x) * XLENGTH(y);
    Expr across = repeated(device, x, 1, length);
    if (is_real) across = coerce(device, across, r::real_type({x, y}));
    const Expr values = apply(device, name, {across, repeated(device, y, XLENGTH(x), length)});
    return r::make_matrix(device, values, XLENGTH(x), XLENGTH(y), r::names_of(x), r::names_of(y));
  });
}

// The second operand of sweep(), for a matrix on a device and one number for each row or column.
// [[Rcpp::export(rng = false)]]
SEXP cpp_spread_if_plain(SEXP x, SEXP margin, SEXP stats) {
  return r::guarded([&] {
    const Size axis = TYPEOF(margin) == LGLSXP ? -1 : count_in(margin) - 1;
    if (!r::are_plain({x}) || !is_matrix(x) || !r::is_plain(stats) || !is_vector(stats) ||
        axis < 0 || axis > 1 || XLENGTH(stats) != INTEGER_ELT(r::dim_of(x), axis))
      return R_NilValue;
    Device& device = r::choose_device(R_NilValue, {x, stats});
    const Size rows = Rf_nrows(x);
    return r::make_matrix(device, repeated(device, stats, axis == 0 ? 1 : rows, XLENGTH(x)), rows,
                          width_of(x), R_NilValue, R_NilValue);
  });
}
