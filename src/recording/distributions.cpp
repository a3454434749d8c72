#include "recording/distributions.h"

#include <cmath>
#include <string>

#include "recording/formulas.h"

namespace gpubase::recording {
namespace {

// As in R, a count may be off by so much.
constexpr double kCountSlack = 1e-7;

// To be added to a result.
Term nan_unless(Term is_valid) { return choose(is_valid, 0.0, kNan); }
Term within(Term is_supported, Term value) { return choose(is_supported, value, -kInfinity); }
Term x_log_y(Term x, Term y) { return times_or_zero(x, log(y)); }
Term log_beta(Term a, Term b) { return lgamma(a) + lgamma(b) - lgamma(a + b); }
Term is_finite_from_0(Term x) { return (x >= 0.0) & (x < kInfinity); }
Term is_probability(Term p) { return (p >= 0.0) & (p <= 1.0); }

Term is_count(Term x) {
  return (x >= 0.0) & (call("abs", x - call("round", x)) <= kCountSlack * call("pmax", x, 1.0));
}

Term log_negative_binomial(Term x, Term size, Term log_success, Term log_failure) {
  return within(is_count(x), lgamma(x + size) - lgamma(size) - lgamma(x + 1.0) +
                                 size * log_success + times_or_zero(x, log_failure));
}

Term log_continuous_density(std::string_view family, Term x, Term a, Term b) {
  if (family == "norm") return -0.5 * square((x - a) / b) - (log(b) + 0.5 * std::log(2 * kPi));
  if (family == "cauchy") return -log1p(square((x - a) / b)) - log(kPi * b);
  if (family == "lnorm") return within(x > 0.0, log_density("norm", log(x), a, b) - log(x));
  if (family == "logis") {
    const Term z = (x - a) / b;
    return call("log_plogis", z) + call("log_plogis", -z) - log(b);
  }
  if (family == "unif") return within((x >= a) & (x <= b), -log(b - a)) + nan_unless(a < b);
  if (family == "exp") return within(x >= 0.0, -x / a - log(a));
  if (family == "weibull") {
    const Term log_z = log(x) - log(b);
    return within(is_finite_from_0(x),
                  log(a) - log(b) + times_or_zero(a - 1.0, log_z) - exp(a * log_z));
  }
  if (family == "gamma") {
    return within(is_finite_from_0(x), x_log_y(a - 1.0, x) - x / b - (lgamma(a) + a * log(b))) +
           nan_unless(a > 0.0);
  }
  if (family == "beta") {
    return within(is_probability(x),
                  x_log_y(a - 1.0, x) + times_or_zero(b - 1.0, log1p(-x)) - log_beta(a, b)) +
           nan_unless((a > 0.0) & (b > 0.0));
  }
  if (family == "t") {
    if (a.step().is_number() && a.step().number == kInfinity)
      return log_density("norm", x, x.graph->number(0), x.graph->number(1));
    return -(a + 1.0) / 2.0 * log1p(square(x) / a) -
           (log_beta(a / 2.0, x.graph->number(0.5)) + log(a) / 2.0);
  }
  if (family != "f") return {};
  return within(is_finite_from_0(x), x_log_y(a / 2.0 - 1.0, x) - (a + b) / 2.0 * log1p(a * x / b) +
                                         a / 2.0 * (log(a) - log(b)) - log_beta(a / 2.0, b / 2.0));
}

// From the probabilities of both tails.
Term tail(Term lower, Term upper, int flags) {
  const Term chosen = (flags & kUpperTail) != 0 ? upper : lower;
  return (flags & kLogarithm) != 0 ? log(chosen) : chosen;
}

// Of a distribution that is symmetric about 0, and whose operations have these names.
Term symmetric_tail(const char* name, const char* log_name, Term z, int flags) {
  return call((flags & kLogarithm) != 0 ? log_name : name, (flags & kUpperTail) != 0 ? -z : z);
}

Term tail_of_hazard(Term cumulative, int flags) {
  if (flags == (kUpperTail | kLogarithm)) return -cumulative;
  return tail(-call("expm1", -cumulative), exp(-cumulative), flags);
}

// `inside`, but that the lower tail is 0 or 1 beyond the ends of the support.
Term between_ends(Term is_below, Term is_above, Term inside, int flags) {
  const Term none = inside.graph->number(0);
  const Term all = inside.graph->number(1);
  return choose(is_below, tail(none, all, flags), choose(is_above, tail(all, none, flags), inside));
}

Term discrete_probability(std::string_view family, Term x, Term a, Term b, int flags) {
  const Term count = call("floor", x + kCountSlack);
  const auto other = static_cast<double>(flags ^ kUpperTail);
  const auto up_to = [&](auto most, Term inside) {
    return between_ends(count < 0.0, count >= most, inside, flags);
  };
  if (family == "pois")
    return up_to(kInfinity, call("pgamma", a, count + 1.0, 1.0, other)) + nan_unless(a >= 0.0);
  if (family == "binom") {
    return up_to(a, call("pbeta", b, count + 1.0, a - count, other)) +
           nan_unless(is_probability(b) & is_count(a));
  }
  if (family == "nbinom") {
    return up_to(kInfinity, call("pbeta", b, a, count + 1.0, flags)) +
           nan_unless(is_probability(b));
  }
  if (family != "nbinom_mu") return {};
  return up_to(kInfinity, call("pbeta", b / (a + b), count + 1.0, a, other)) + nan_unless(b >= 0.0);
}

}  // namespace

Term log_density(std::string_view family, Term x, Term a, Term b) {
  if (family == "pois")
    return within(is_count(x), x_log_y(x, a) - a - lgamma(x + 1.0)) + nan_unless(a >= 0.0);
  if (family == "binom") {
    const Term ways = lgamma(a + 1.0) - lgamma(x + 1.0) - lgamma(a - x + 1.0);
    return within(is_count(x) & (x <= a), x_log_y(x, b) + times_or_zero(a - x, log1p(-b)) + ways) +
           nan_unless(is_probability(b)) + nan_unless(is_count(a));
  }
  if (family == "nbinom") {
    return log_negative_binomial(x, a, log(b), log1p(-b)) + nan_unless(a > 0.0) +
           nan_unless(b <= 1.0);
  }
  if (family == "nbinom_mu") {
    return log_negative_binomial(x, a, -log1p(b / a), log(b / (a + b))) + nan_unless(a > 0.0) +
           nan_unless(b >= 0.0);
  }
  return log_continuous_density(family, x, a, b);
}

Term probability(std::string_view family, Term x, Term a, Term b, int flags) {
  if (family == "norm")
    return symmetric_tail("pnorm", "log_pnorm", (x - a) / b + nan_unless(b >= 0.0), flags);
  if (family == "logis")
    return symmetric_tail("plogis", "log_plogis", (x - a) / b + nan_unless(b > 0.0), flags);
  if (family == "lnorm") return probability("norm", log(call("pmax", x, 0.0)), a, b, flags);
  if (family == "cauchy") {
    const Term z = (x - a) / b + nan_unless(b > 0.0);
    return tail(call("atan2", 1.0, -z) / kPi, call("atan2", 1.0, z) / kPi, flags);
  }
  if (family == "unif") {
    return between_ends(x<a, x> b, tail((x - a) / (b - a), (b - x) / (b - a), flags), flags) +
           nan_unless(a <= b);
  }
  if (family == "exp") return tail_of_hazard(call("pmax", x, 0.0) / a + nan_unless(a > 0.0), flags);
  if (family == "weibull") {
    return tail_of_hazard(
        call("^", call("pmax", x, 0.0) / b, a) + nan_unless((a > 0.0) & (b > 0.0)), flags);
  }
  if (family == "gamma") return call("pgamma", x / b + nan_unless(b > 0.0), a, 1.0, flags);
  if (family == "beta") return call("pbeta", x, a, b, flags);
  if (family == "t") return call("pt", x, a, 0.0, flags);
  if (family == "f") {
    const Term inside = call("pbeta", b / (b + a * x), b / 2.0, a / 2.0, flags ^ kUpperTail);
    return between_ends(x <= 0.0, x == kInfinity, inside, flags);
  }
  return discrete_probability(family, x, a, b, flags);
}

Term quantile(std::string_view family, Term p, Term a, Term b, int flags) {
  const std::string name = 'q' + std::string(family);
  if (family == "norm" || family == "logis")
    return a + b * call(name, p, 0.0, 1.0, flags) + nan_unless(b >= 0.0);
  if (family == "lnorm") return exp(quantile("norm", p, a, b, flags));
  if (family == "gamma") return b * call(name, p, a, 1.0, flags) + nan_unless(b >= 0.0);
  return family == "t" || family == "beta" ? call(name, p, a, b, flags) : Term{};
}

}  // namespace gpubase::recording
