// Element-wise operations. R has decided the result's shape.

#include <algorithm>

#include "array/fusion.h"
#include "r_array.h"

using namespace gpubase;

namespace {

SEXP apply_to(std::string_view name, const std::vector<SEXP>& arguments, SEXP shape) {
  Device& device = r::choose_device(R_NilValue, arguments);
  return r::make_object(device, apply(device, name, r::operands_of(device, arguments)), shape);
}

// With no attribute but its class and its shape.
bool is_bare_array(SEXP x, SEXP attributes) {
  if (!r::is_array(x) || !r::is_number_vector(x)) return false;
  SEXP names = Rf_getAttrib(attributes, R_NamesSymbol);
  for (R_xlen_t i = 0; i < XLENGTH(names); ++i) {
    const auto is_named = [&](SEXP symbol) { return STRING_ELT(names, i) == PRINTNAME(symbol); };
    const auto expected = {R_ClassSymbol, R_DimSymbol, R_DimNamesSymbol, R_NamesSymbol};
    if (std::none_of(expected.begin(), expected.end(), is_named)) return false;
  }
  return true;
}

bool is_bare_number(SEXP x, SEXP attributes) {
  return r::is_number_vector(x) && XLENGTH(x) == 1 && TYPEOF(x) != RAWSXP &&
         Rf_xlength(attributes) == (r::is_array(x) ? 1 : 0);
}

// Null unless the operands are so alike that R's rules for attributes have nothing to decide.
SEXP obvious_attributes(SEXP a, SEXP b, SEXP a_attributes, SEXP b_attributes) {
  const bool is_a_bare = is_bare_array(a, a_attributes);
  if (is_a_bare && is_bare_number(b, b_attributes)) return a_attributes;
  if (!is_bare_array(b, b_attributes)) return R_NilValue;
  if (is_bare_number(a, a_attributes) && XLENGTH(b) > 0) return b_attributes;
  const auto is_shared = [&](SEXP name) {
    return R_compute_identical(Rf_getAttrib(a, name), Rf_getAttrib(b, name), 0) == TRUE;
  };
  const bool are_alike = is_a_bare && XLENGTH(a) == XLENGTH(b) && is_shared(R_DimSymbol) &&
                         is_shared(R_DimNamesSymbol) && is_shared(R_NamesSymbol);
  return are_alike ? a_attributes : R_NilValue;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_apply(const std::string& name, SEXP operands, SEXP shape) {
  return r::guarded([&] { return apply_to(name, r::elements_of(operands), shape); });
}

// The usual case of an operator, which R code would take ten times as long to recognise. NULL for
// any other.
// [[Rcpp::export(rng = false)]]
SEXP cpp_apply_if_alike(const std::string& name, SEXP a, SEXP b, SEXP a_attributes,
                        SEXP b_attributes) {
  return r::guarded([&] {
    SEXP all = obvious_attributes(a, b, a_attributes, b_attributes);
    return all == R_NilValue ? all : apply_to(name, {a, b}, XLENGTH(all) > 1 ? all : R_NilValue);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_coerce(SEXP x, const std::string& type, SEXP shape) {
  return r::guarded([&] {
    const std::shared_ptr<Values> values = r::values_in(x);
    const DType wanted = r::parse_type(type);
    if (wanted == values->type()) return r::make_object(values, shape);
    Device& device = values->device();
    return r::make_object(device, coerce(device, values->expression(), wanted), shape);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_counter(SEXP like, double length, double each, double cycle) {
  return r::guarded([&] {
    const Counter steps{std::max<Size>(r::to_size(each), 1), r::to_size(cycle)};
    return r::make_object(r::home_of(like), counter(r::to_size(length), steps));
  });
}

// `name` is a row of array/ops/random.cpp, and `parameters` may have arrays that choose the device.
// [[Rcpp::export]]
SEXP cpp_random(const std::string& name, double length, SEXP parameters, SEXP device_id,
                SEXP shape) {
  return r::guarded([&] {
    Device& device = r::choose_device(device_id, r::elements_of(parameters));
    // As sample.int(2^51, 1), which takes four times as long.
    const double seed = R_unif_index(0x1p51) + 1;
    Expr values = apply(device, name, {scalar(seed, DType::kIndex), counter(r::to_size(length))});
    if (values->type == DType::kDouble) require_doubles(device);
    return r::make_object(device, std::move(values), shape);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_take(SEXP x, SEXP positions) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {x, positions});
    Expr values = r::operand_of(device, x);
    if (values->is_scalar()) values = cast(values, type_on(device, values->type));
    // Floats could not hold R's positions.
    const Expr at =
        r::is_array(positions) || XLENGTH(positions) == 1
            ? r::operand_of(device, positions)
            : store(device, cast(r::expression_of(positions), DType::kIndex)).expression();
    return r::make_object(device, take(device, values, at));
  });
}
