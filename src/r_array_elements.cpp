// Element-wise operations. R has decided the result's shape.

#include "array/fusion.h"
#include "r_array.h"

using namespace gpubase;

using r::shape_of;

namespace {

// Its slots and its class.
constexpr R_xlen_t kOwnAttributes = 6;

SEXP apply_to(std::string_view name, const std::vector<SEXP>& arguments, SEXP shape) {
  Device& device = r::choose_device(R_NilValue, arguments);
  return r::make_object(device, apply(device, name, r::operands_of(device, arguments)), shape);
}

bool is_bare_array(SEXP x, SEXP attributes) {
  return r::is_array(x) && Rf_xlength(attributes) == kOwnAttributes;
}

bool is_bare_number(SEXP x, SEXP attributes) {
  return attributes == R_NilValue &&
         (TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP) && XLENGTH(x) == 1;
}

// Null unless the operands are so alike that R's rules for attributes have nothing to decide.
SEXP obvious_shape(SEXP a, SEXP b, SEXP a_attributes, SEXP b_attributes) {
  const bool is_a_bare = is_bare_array(a, a_attributes);
  if (is_a_bare && is_bare_number(b, b_attributes)) return shape_of(a);
  if (!is_bare_array(b, b_attributes)) return R_NilValue;
  if (is_bare_number(a, a_attributes)) return shape_of(b);
  const bool are_alike = is_a_bare && shape_of(a) != R_NilValue &&
                         R_compute_identical(shape_of(a), shape_of(b), 0) &&
                         r::held_in(a).values->length == r::held_in(b).values->length;
  return are_alike ? shape_of(a) : R_NilValue;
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
    SEXP shape = obvious_shape(a, b, a_attributes, b_attributes);
    return shape == R_NilValue ? shape : apply_to(name, {a, b}, shape);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_coerce(SEXP x, const std::string& type, SEXP shape) {
  return r::guarded([&] {
    const r::Held& held = r::held_in(x);
    return r::make_object(*held.device, coerce(*held.device, held.values, r::parse_type(type)),
                          shape);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_counter(SEXP like, double length, double each, double cycle) {
  return r::guarded([&] {
    const Counter steps{std::max<Size>(r::to_size(each), 1), r::to_size(cycle)};
    return r::make_object(*r::held_in(like).device, counter(r::to_size(length), steps));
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
    return r::make_object(device,
                          take(device, r::operand_of(device, x), r::operand_of(device, positions)));
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_has_doubles(SEXP x) {
  return r::guarded([&] { return r::held_in(x).device->info().has_doubles; });
}
