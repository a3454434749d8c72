// The mathematical steps of a recording. Those that take any R values give NULL unless some are
// recorded and all are numbers. The function has run in plain R before, so shapes agree.

#include <algorithm>

#include "r_array.h"
#include "r_recording_values.h"
#include "recording/distributions.h"
#include "recording/formulas.h"
#include "recording/rules.h"

using namespace gpubase;
using namespace gpubase::recording;
using r::Recorded;

namespace {

using Arguments = std::vector<SEXP>;

bool are_for_recording(const Arguments& arguments) {
  const auto is_recorded = [](SEXP x) { return r::recorded_in(x).has_value(); };
  return std::any_of(arguments.begin(), arguments.end(), is_recorded) &&
         std::all_of(arguments.begin(), arguments.end(), r::is_operand);
}

Id mask_of(SEXP x) { return r::recorded_in(x).value_or(Recorded{}).mask; }

// The mask that all have which are not single numbers, if there is one.
Id common_mask(const Arguments& arguments) {
  Id common = Recorded::kNone;
  for (SEXP x : arguments) {
    const Id mask = mask_of(x);
    if (mask == Recorded::kNone && XLENGTH(x) == 1) continue;
    if (mask == Recorded::kNone || (common != Recorded::kNone && mask != common))
      return Recorded::kNone;
    common = mask;
  }
  return common;
}

// As R's arithmetic: dimensions come before names, and the first argument before the second.
SEXP shape_among(const Arguments& arguments, Size length) {
  for (SEXP kind : {R_DimNamesSymbol, R_DimSymbol, R_NamesSymbol}) {
    for (SEXP x : arguments) {
      if (Rf_getAttrib(x, kind) != R_NilValue && XLENGTH(x) == length) return x;
    }
  }
  return R_NilValue;
}

// make(terms) gives the result, or no term.
template <class Make>
SEXP element_wise(const Arguments& arguments, const Make& make) {
  if (!are_for_recording(arguments)) return R_NilValue;
  return r::guarded([&] {
    const Id mask = common_mask(arguments);
    std::vector<Term> terms(arguments.size());
    std::transform(arguments.begin(), arguments.end(), terms.begin(),
                   mask != Recorded::kNone ? r::unmasked_term : r::term_of);
    bool is_logical = false;
    const Term result = make(terms, is_logical);
    if (!result) return R_NilValue;
    if (mask == Recorded::kNone)
      return r::make_recorded(result, is_logical, shape_among(arguments, result.length()));
    return r::make_recorded({result.id, Recorded::kNone, mask, static_cast<int>(result.length())},
                            is_logical);
  });
}

SEXP apply_operation(std::string_view name, const Arguments& arguments) {
  return element_wise(arguments, [&](const std::vector<Term>& terms, bool& is_logical) {
    const Op* op = find_op(name, DType::kDouble);
    is_logical =
        op == nullptr || op->result == DType::kLogical ||
        (op->takes_condition && TYPEOF(arguments[1]) == LGLSXP && TYPEOF(arguments[2]) == LGLSXP);
    return terms.front().graph->apply(name, terms);
  });
}

void require_shape(bool matches) {
  if (!matches) throw Error(ErrorKind::kInput, "non-conformable arguments");
}

Axis axis_of(const Rcpp::NumericVector& extents) {
  return {r::to_size(extents[0]), r::to_size(extents[1]), r::to_size(extents[2])};
}

}  // namespace

// [[Rcpp::export(rng = false)]]
bool cpp_has_recorded(SEXP values) {
  for (R_xlen_t i = 0; i < XLENGTH(values); ++i) {
    if (r::recorded_in(VECTOR_ELT(values, i))) return true;
  }
  return false;
}

// [[Rcpp::export(rng = false)]]
bool cpp_are_for_recording(SEXP values) { return are_for_recording(r::elements_of(values)); }

// `name` is a row of the tables in array/ops/.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_operation(SEXP name, SEXP arguments) {
  return apply_operation(CHAR(STRING_ELT(name, 0)), r::elements_of(arguments));
}

// `kind` is "d", "p" or "q". The arguments are the value and the family's two parameters.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_distribution(const std::string& kind, const std::string& family, SEXP arguments,
                             bool is_lower, bool is_log) {
  return element_wise(r::elements_of(arguments), [&](std::vector<Term> x, bool& /*is_logical*/) {
    Size length = 0;
    for (const Term one : x) length = std::max(length, one.length());
    for (Term& one : x) {
      if (one.length() == 0) return one;
      if (one.length() > 1) one = one.graph->recycle(one, length);
    }
    const int flags = (is_lower ? 0 : kUpperTail) | (is_log ? kLogarithm : 0);
    if (kind == "p") return probability(family, x[0], x[1], x[2], flags);
    if (kind == "q") return quantile(family, x[0], x[1], x[2], flags);
    const Term found = log_density(family, x[0], x[1], x[2]);
    return is_log || !found ? found : exp(found);
  });
}

// Of the middle one of three `extents`, or without those of all elements.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_fold(SEXP x, const std::string& name, SEXP extents) {
  return r::guarded([&] {
    const Fold fold = name == "sum" ? Fold::kSum : name == "min" ? Fold::kLeast : Fold::kGreatest;
    const Id mask = extents == R_NilValue ? mask_of(x) : Recorded::kNone;
    Term values = mask != Recorded::kNone ? r::unmasked_term(x) : r::term_of(x);
    if (mask != Recorded::kNone) {
      const double neutral = name == "sum" ? 0 : name == "min" ? kInfinity : -kInfinity;
      values = choose({values.graph, mask}, values, neutral);
    }
    const Axis axis = extents == R_NilValue ? Axis{1, values.length(), 1} : axis_of(extents);
    require_shape(axis.inner * axis.length * axis.outer == values.length());
    return r::make_recorded(values.graph->fold(values, fold, axis));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_record_running_sums(SEXP x, double run_length) {
  return r::guarded([&] {
    const Term values = r::term_of(x);
    require_shape(values.length() == 0 || values.length() % r::to_size(run_length) == 0);
    return r::make_recorded(values.graph->scan(values, r::to_size(run_length)), false, x);
  });
}

// `groups` count from 1.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_sums_by_group(SEXP x, const Rcpp::IntegerVector& groups, int count) {
  return r::guarded([&] {
    const Term values = r::term_of(x);
    const auto is_group = [count](int group) { return group >= 1 && group <= count; };
    require_shape(values.length() == groups.size() &&
                  std::all_of(groups.begin(), groups.end(), is_group));
    return r::make_recorded(values.graph->scatter(
        values, positions_from(groups.size(), [&](Size i) { return groups[i] - 1; }), count));
  });
}

// `transposed` is 0 for neither factor, 1 for the left and 2 for the right.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_product(SEXP a, SEXP b, const Rcpp::NumericVector& extents, int transposed,
                        SEXP dimnames) {
  return r::guarded([&] {
    const Term left = r::term_of(a);
    const Term right = r::term_of(b);
    const Axis axis = axis_of(extents);
    require_shape(left.length() == axis.inner * axis.length &&
                  right.length() == axis.length * axis.outer);
    const Rcpp::Shield<SEXP> result(r::make_recorded(
        left.graph->product(left, right, axis, static_cast<Transposed>(transposed))));
    Rf_setAttrib(result, R_DimSymbol,
                 Rcpp::IntegerVector{static_cast<int>(axis.inner), static_cast<int>(axis.outer)});
    Rf_setAttrib(result, R_DimNamesSymbol, dimnames);
    return static_cast<SEXP>(result);
  });
}

// It is NaN if `a` is singular to within `tolerance`.
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_solve(SEXP a, SEXP b, int order, double tolerance) {
  return r::guarded([&] {
    const Term left = r::term_of(a);
    const Term right = r::term_of(b);
    require_shape(order > 0 && left.length() == Size{order} * order && right.length() > 0 &&
                  right.length() % order == 0);
    return r::make_recorded(left.graph->solve(left, right, order, tolerance), false, b);
  });
}

// `name` is "cholesky", "log_determinant" or "sign".
// [[Rcpp::export(rng = false)]]
SEXP cpp_record_of_square(SEXP a, int order, const std::string& name) {
  return r::guarded([&] {
    const Term matrix = r::term_of(a);
    require_shape(order > 0 && matrix.length() == Size{order} * order);
    const Kind kind = name == "cholesky" ? Kind::kCholesky
                      : name == "sign"   ? Kind::kDeterminantSign
                                         : Kind::kLogDeterminant;
    return r::make_recorded(matrix.graph->of_square(kind, matrix, order), false,
                            kind == Kind::kCholesky ? a : R_NilValue);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_peek(SEXP x) {
  return r::guarded([&] { return r::recorded_in(x) ? r::peek_at(x) : x; });
}

// For tests.
// [[Rcpp::export(rng = false)]]
std::vector<std::string> cpp_operations_with_rules() {
  const std::vector<std::string_view> names = operations_with_rules();
  return {names.begin(), names.end()};
}
