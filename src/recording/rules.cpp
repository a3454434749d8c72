#include "recording/rules.h"

#include <cmath>
#include <string>
#include <unordered_map>

#include "recording/distributions.h"
#include "recording/formulas.h"
#include "runtime/error.h"

namespace gpubase::recording {
namespace {

// y = f(a, b, ...), to be differentiated by its operand `k`.
struct Site {
  Term y;
  Term a;
  Term b;
  int k;

  [[nodiscard]] Term number(double value) const { return y.graph->number(value); }
  [[nodiscard]] Term operand(int i) const { return {y.graph, y.step().operands[i]}; }
};

// A central difference of the fourth order, where a derivative has no closed form. The function
// must change slowly over `scale`. About twelve digits are right.
Term by_differences(const Site& at, Term scale) {
  const Term step = scale * 0x1p-9;
  const auto moved = [&](double steps) {
    std::vector<Term> operands(at.y.step().op->arity);
    for (int i = 0; i < at.y.step().op->arity; ++i) operands[i] = at.operand(i);
    operands[at.k] = operands[at.k] + steps * step;
    return at.y.graph->apply(at.y.step().op->name, operands);
  };
  // Where the function is flat at an infinite value, the differences are NaN.
  const Term slope = (8.0 * (moved(1) - moved(-1)) - (moved(2) - moved(-2))) / (12.0 * step);
  return choose(call("is.finite", at.y), slope, 0.0);
}

// The library's operations take an argument, two parameters and flags.
struct Library {
  std::string_view family;
  bool is_upper;
  bool is_log;

  explicit Library(const Site& at)
      : family(at.y.step().op->name.substr(1)),
        is_upper((static_cast<int>(at.operand(3).step().number) & kUpperTail) != 0),
        is_log((static_cast<int>(at.operand(3).step().number) & kLogarithm) != 0) {}

  [[nodiscard]] Term log_density_at(const Site& at, Term x) const {
    return log_density(family, x, at.b, at.operand(2));
  }

  [[nodiscard]] Term by_shape(const Site& at) const {
    const Term shape = at.operand(at.k);
    if (family == "t") return by_differences(at, shape);
    const Term least = family == "beta" ? call("pmin", at.b, at.operand(2)) : shape;
    return by_differences(at, shape / sqrt(1.0 + least));
  }
};

Term of_probability(const Site& at) {
  const Library library(at);
  if (at.k > 0) return library.by_shape(at);
  const Term log_slope = library.log_density_at(at, at.a);
  const Term slope = exp(library.is_log ? log_slope - at.y : log_slope);
  return library.is_upper ? -slope : slope;
}

Term of_quantile(const Site& at) {
  const Library library(at);
  if (at.k > 0) return library.by_shape(at);
  const Term log_slope = -library.log_density_at(at, at.y);
  const Term slope = exp(library.is_log ? log_slope + at.a : log_slope);
  return library.is_upper ? -slope : slope;
}

// At a tie each has half, as a central difference says.
Term share_of_extreme(const Site& at) { return (at.operand(at.k) == at.y) - 0.5 * (at.a == at.b); }

Term of_power(const Site& at) {
  return at.k == 0 ? times_or_zero(at.b, call("^", at.a, at.b - 1.0))
                   : times_or_zero(at.y, log(at.a));
}

Term log_normal_density(Term z) {
  return log_density("norm", z, z.graph->number(0), z.graph->number(1));
}

// Far to the left the logarithms cancel, and the series of Mills's ratio takes over.
Term of_log_normal_probability(const Site& at) {
  constexpr double kFarTail = 100;
  const Term x = call("pmax", -at.a, kFarTail);
  const Term u = 1.0 / square(x);
  return choose(x > kFarTail, x * (1.0 + u * (1.0 - u * (2.0 - 10.0 * u))),
                exp(log_normal_density(at.a) - at.y));
}

using Rule = Term (*)(const Site&);

#define GPUBASE_RULE(formula) [](const Site& at) -> Term { return formula; }

const std::unordered_map<std::string_view, Rule>& rules() {
  static const std::unordered_map<std::string_view, Rule> table = {
      {"+", GPUBASE_RULE(at.number(1))},
      {"-", GPUBASE_RULE(at.number(at.k == 0 ? 1 : -1))},
      {"*", GPUBASE_RULE(at.k == 0 ? at.b : at.a)},
      {"times_or_zero", GPUBASE_RULE(at.k == 0 ? at.b : at.a)},
      {"/", GPUBASE_RULE(at.k == 0 ? 1.0 / at.b : -at.y * (1.0 / at.b))},
      {"^", of_power},
      {"%%", GPUBASE_RULE(at.k == 0 ? at.number(1) : -call("%/%", at.a, at.b))},
      {"negate", GPUBASE_RULE(at.number(-1))},
      {"square", GPUBASE_RULE(2.0 * at.a)},
      {"abs", GPUBASE_RULE(call("sign", at.a))},
      {"pmin", share_of_extreme},
      {"pmax", share_of_extreme},
      {"sqrt", GPUBASE_RULE(0.5 / at.y)},
      {"exp", GPUBASE_RULE(at.y)},
      {"expm1", GPUBASE_RULE(exp(at.a))},
      {"log", GPUBASE_RULE(1.0 / at.a)},
      {"log1p", GPUBASE_RULE(1.0 / (1.0 + at.a))},
      {"log2", GPUBASE_RULE(1 / std::log(2) / at.a)},
      {"log10", GPUBASE_RULE(1 / std::log(10) / at.a)},
      {"sin", GPUBASE_RULE(call("cos", at.a))},
      {"cos", GPUBASE_RULE(-call("sin", at.a))},
      {"tan", GPUBASE_RULE(1.0 + square(at.y))},
      {"sinpi", GPUBASE_RULE(kPi * call("cospi", at.a))},
      {"cospi", GPUBASE_RULE(-kPi * call("sinpi", at.a))},
      {"tanpi", GPUBASE_RULE(kPi * (1.0 + square(at.y)))},
      {"asin", GPUBASE_RULE(1.0 / sqrt((1.0 - at.a) * (1.0 + at.a)))},
      {"acos", GPUBASE_RULE(-1.0 / sqrt((1.0 - at.a) * (1.0 + at.a)))},
      {"atan", GPUBASE_RULE(1.0 / (1.0 + square(at.a)))},
      {"atan2", GPUBASE_RULE((at.k == 0 ? at.b : -at.a) / (square(at.a) + square(at.b)))},
      {"sinh", GPUBASE_RULE(call("cosh", at.a))},
      {"cosh", GPUBASE_RULE(call("sinh", at.a))},
      {"tanh", GPUBASE_RULE(1.0 / square(call("cosh", at.a)))},
      {"asinh", GPUBASE_RULE(1.0 / sqrt(square(at.a) + 1.0))},
      {"acosh", GPUBASE_RULE(1.0 / sqrt((at.a - 1.0) * (at.a + 1.0)))},
      {"atanh", GPUBASE_RULE(1.0 / ((1.0 - at.a) * (1.0 + at.a)))},
      {"lgamma", GPUBASE_RULE(call("digamma", at.a))},
      {"gamma", GPUBASE_RULE(at.y * call("digamma", at.a))},
      {"digamma", GPUBASE_RULE(call("trigamma", at.a))},
      // Its poles are 0 and the negative whole numbers.
      {"trigamma",
       GPUBASE_RULE(by_differences(
           at, 0.5 * choose(at.a > 0.0, at.a, call("abs", at.a - call("round", at.a)))))},
      {"plogis", GPUBASE_RULE(at.y * call("plogis", -at.a))},
      {"log_plogis", GPUBASE_RULE(call("plogis", -at.a))},
      {"pnorm", GPUBASE_RULE(exp(log_normal_density(at.a)))},
      {"log_pnorm", of_log_normal_probability},
      {"pgamma", of_probability},
      {"pbeta", of_probability},
      {"pt", of_probability},
      {"qnorm", of_quantile},
      {"qlogis", of_quantile},
      {"qgamma", of_quantile},
      {"qbeta", of_quantile},
      {"qt", of_quantile}};
  return table;
}

}  // namespace

Term partial_derivative(Term result, int k) {
  const Step& step = result.step();
  const auto found = rules().find(step.op->name);
  if (found == rules().end())
    throw Error(ErrorKind::kInput, '`' + std::string(step.op->name) + "` has no derivative.");
  const Id second = step.operands[step.op->arity > 1 ? 1 : 0];
  return found->second({result, {result.graph, step.operands[0]}, {result.graph, second}, k});
}

std::vector<std::string_view> operations_with_rules() {
  std::vector<std::string_view> names;
  for (const auto& [name, rule] : rules()) names.push_back(name);
  return names;
}

}  // namespace gpubase::recording
