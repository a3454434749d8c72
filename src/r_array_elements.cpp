// Element-wise operations.

#include <algorithm>
#include <optional>

#include "array/fusion.h"
#include "array/primitives.h"
#include "r_array_plain.h"

using namespace gpubase;

namespace {

SEXP apply_like(std::string_view name, const std::vector<SEXP>& arguments, SEXP model) {
  Device& device = r::choose_device(R_NilValue, arguments);
  return r::make_like(device, apply(device, name, r::operands_of(device, arguments)), model);
}

SEXP first_longest(const std::vector<SEXP>& arguments) {
  return *std::max_element(arguments.begin(), arguments.end(),
                           [](SEXP a, SEXP b) { return XLENGTH(a) < XLENGTH(b); });
}

// Whether they are plain, and recycle without a warning.
bool recycle_plainly(SEXP a, SEXP b) {
  return r::are_plain({a, b}) &&
         std::max(XLENGTH(a), XLENGTH(b)) % std::min(XLENGTH(a), XLENGTH(b)) == 0;
}

// The operand whose shape an operator's result has. Empty where R warns or refuses.
std::optional<SEXP> shaping_operand(SEXP a, SEXP b) {
  SEXP a_dim = r::dim_of(a);
  SEXP b_dim = r::dim_of(b);
  if (a_dim != R_NilValue && b_dim != R_NilValue) {
    if (R_compute_identical(a_dim, b_dim, 0) == FALSE) return std::nullopt;
    return r::dimnames_of(a) != R_NilValue ? a : b;
  }
  if (XLENGTH(a) != XLENGTH(b)) {
    const bool is_a_longer = XLENGTH(a) > XLENGTH(b);
    if ((is_a_longer ? b_dim : a_dim) != R_NilValue) return std::nullopt;
    return is_a_longer ? a : b;
  }
  if (a_dim != R_NilValue || b_dim != R_NilValue) return a_dim != R_NilValue ? a : b;
  return r::names_of(a) != R_NilValue ? a : b;
}

std::optional<Fold> running_fold(std::string_view name) {
  if (name == "cumsum") return Fold::kSum;
  if (name == "cumprod") return Fold::kProduct;
  if (name == "cummin") return Fold::kLeast;
  if (name == "cummax") return Fold::kGreatest;
  return std::nullopt;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_apply(const std::string& name, SEXP operands, SEXP shape) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(operands);
    Device& device = r::choose_device(R_NilValue, arguments);
    return r::make_object(device, apply(device, name, r::operands_of(device, arguments)), shape);
  });
}

// As R's functions of several numbers, with the shape of the first one that is long enough.
// [[Rcpp::export(rng = false)]]
SEXP cpp_apply_if_plain(const std::string& name, SEXP operands) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(operands);
    return r::are_plain(arguments) ? apply_like(name, arguments, first_longest(arguments))
                                   : R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_operator_if_plain(const std::string& name, SEXP a, SEXP b) {
  return r::guarded([&] {
    const std::optional<SEXP> model = recycle_plainly(a, b) ? shaping_operand(a, b) : std::nullopt;
    return model ? apply_like(name, {a, b}, *model) : R_NilValue;
  });
}

// `name` is one of R's Math group, which has rules of its own for whole numbers.
// [[Rcpp::export(rng = false)]]
SEXP cpp_math_if_plain(const std::string& name, SEXP x) {
  return r::guarded([&] {
    if (!r::are_plain({x}) || !is_real(r::type_of(x)) || name == "signif") return R_NilValue;
    const std::optional<Fold> fold = running_fold(name);
    if (!fold) return apply_like(name, {x}, x);
    const r::Held held = r::held_in(x);
    return r::make_like(*held.device, scan(*held.device, held.values, *fold),
                        r::dim_of(x) == R_NilValue ? x : R_NilValue);
  });
}

// pmin() or pmax() of two, which has the shape of the first if that is long enough.
// [[Rcpp::export(rng = false)]]
SEXP cpp_extreme_if_plain(const std::string& name, SEXP operands, SEXP na_rm) {
  return r::guarded([&] {
    if (XLENGTH(operands) != 2 || !r::is_flag(na_rm) || LOGICAL_ELT(na_rm, 0) != 0)
      return R_NilValue;
    SEXP a = VECTOR_ELT(operands, 0);
    SEXP b = VECTOR_ELT(operands, 1);
    if (!recycle_plainly(a, b)) return R_NilValue;
    return apply_like(name, r::is_array(a) ? std::vector{a, b} : std::vector{b, a},
                      XLENGTH(a) >= XLENGTH(b) ? a : R_NilValue);
  });
}

// pnorm() or plogis(), from the quantile, the location and the scale. It has its shape if they are
// plain.
// [[Rcpp::export(rng = false)]]
SEXP cpp_probability(const std::string& name, SEXP operands, bool is_lower, bool is_log) {
  return r::guarded([&] {
    const std::vector<SEXP> arguments = r::elements_of(operands);
    Device& device = r::choose_device(R_NilValue, arguments);
    Expr standard = apply(device, name + "_quantile", r::operands_of(device, arguments));
    if (!is_lower) standard = apply(device, "negate", {standard});
    return r::make_like(device, apply(device, is_log ? "log_" + name : name, {standard}),
                        r::are_plain(arguments) ? first_longest(arguments) : R_NilValue);
  });
}

// With branches of two types, the result's depends on which are taken.
// [[Rcpp::export(rng = false)]]
SEXP cpp_ifelse_if_plain(SEXP test, SEXP yes, SEXP no) {
  return r::guarded([&] {
    const auto fits = [&](SEXP branch) {
      return r::is_plain(branch) && (XLENGTH(branch) == 1 || XLENGTH(branch) == XLENGTH(test));
    };
    const bool is_usual = r::are_plain({test}) && TYPEOF(test) == LGLSXP && fits(yes) && fits(no) &&
                          TYPEOF(yes) == TYPEOF(no);
    return is_usual ? apply_like("ifelse", {test, yes, no}, test) : R_NilValue;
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
