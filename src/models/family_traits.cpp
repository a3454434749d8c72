#include "models/family_traits.h"

#include <cmath>
#include <limits>

#include "runtime/error.h"

namespace gpubase {
namespace {

using namespace families;

constexpr double kLargest = std::numeric_limits<double>::max();
constexpr ResponseRange kNotNegative{0, kLargest};
constexpr ResponseRange kPositive{std::numeric_limits<double>::min(), kLargest};

struct Sloped {
  double value = 0;
  double slope = 0;
};

// What Stirling's formula leaves of lgamma(x). Differences of lgamma() itself lose their digits
// where a shape or theta is large.
Sloped stirling_remainder(double x) {
  constexpr double kSeriesFrom = 15;
  Sloped sum;
  while (x > 0 && x < kSeriesFrom) {
    const double step = std::log1p(1 / x);
    sum.value += (x + 0.5) * step - 1;
    sum.slope += step - (x + 0.5) / (x * (x + 1));
    x += 1;
  }
  const double s = 1 / (x * x);
  sum.value += (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
  sum.slope -= s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))));
  return sum;
}

Expr constant(double value, const Response& rows) {
  return scalar(value, DType::kDouble, rows.y->length);
}

Expr offset_of(const Response& rows) { return rows.offset ? rows.offset : constant(0, rows); }

FamilyTraits binomial(LinkName link) {
  FamilyTraits traits{{0, 1}};
  traits.is_proportion = true;
  traits.is_canonical = traits.has_own_kernels = link == LOGIT;
  traits.is_concave = link == LOGIT || link == PROBIT || link == CLOGLOG;
  return traits;
}

FamilyTraits normal(LinkName link) {
  FamilyTraits traits{{-kLargest, kLargest}};
  traits.is_quadratic = traits.has_own_kernels = link == IDENTITY;
  traits.auxiliary_terms = [](const AuxiliaryTotals& totals, double sigma) -> AuxiliaryTerms {
    return {1 / (sigma * sigma), -2 / (sigma * sigma * sigma), -totals.weight * std::log(sigma),
            -totals.weight / sigma};
  };
  return traits;
}

FamilyTraits poisson(LinkName link) {
  FamilyTraits traits{kNotNegative};
  traits.is_canonical = traits.is_concave = traits.has_own_kernels = link == LOG;
  return traits;
}

FamilyTraits gamma(LinkName link) {
  FamilyTraits traits{kPositive};
  traits.has_own_kernels = link == LOG || link == INVERSE;
  traits.auxiliary_terms = [](const AuxiliaryTotals& totals, double shape) -> AuxiliaryTerms {
    const Sloped remainder = stirling_remainder(shape);
    const double linear = totals.log_response + totals.weight;
    return {shape, 1, shape * linear + totals.weight * (std::log(shape) / 2 - remainder.value),
            linear + totals.weight * (0.5 / shape - remainder.slope)};
  };
  if (link != LOG) return traits;
  traits.is_concave = true;
  // -y exp(-eta) - eta is a Poisson's log-likelihood of a count of 1.
  traits.canonical_sign = -1;
  traits.as_canonical = [](const Response& rows, bool /*is_theta_term*/) -> Response {
    return {family_with(POISSON, LOG), constant(1, rows), rows.weights,
            operation("log", {rows.y}) - offset_of(rows)};
  };
  return traits;
}

FamilyTraits inverse_gaussian() {
  FamilyTraits traits{kPositive};
  traits.auxiliary_terms = [](const AuxiliaryTotals& totals, double lambda) -> AuxiliaryTerms {
    return {lambda, 1, totals.weight * std::log(lambda) / 2, totals.weight / lambda / 2};
  };
  return traits;
}

// The sum of lgamma(y + theta) - lgamma(theta) - y log(theta) + y.
AuxiliaryTerms theta_terms(const AuxiliaryTotals& totals, double theta) {
  const Sloped base = stirling_remainder(theta);
  AuxiliaryTerms terms;
  for (std::size_t k = 0; k < totals.counts.size(); ++k) {
    const double y = totals.counts[k];
    const double spread = std::log1p(y / theta);
    const Sloped own = stirling_remainder(y + theta);
    const double weight = totals.count_weights[k];
    terms.rest += weight * ((y + theta - 0.5) * spread + own.value - base.value);
    terms.rest_slope +=
        weight * (spread - (y + theta - 0.5) / (y + theta) * y / theta + own.slope - base.slope);
  }
  return terms;
}

FamilyTraits negative_binomial(LinkName link) {
  FamilyTraits traits{kNotNegative};
  traits.auxiliary_terms = theta_terms;
  if (link != LOG) return traits;
  traits.is_concave = traits.has_own_kernels = true;
  // Its log-likelihood is that of y successes and theta failures, plus y log(theta).
  traits.as_canonical = [](const Response& rows, bool is_theta_term) -> Response {
    const Expr shifted = offset_of(rows) - scalar(std::log(rows.family.theta));
    if (is_theta_term) return {kLogistic, constant(0, rows), rows.weights, shifted};
    const Expr trials = rows.y + scalar(rows.family.theta);
    return {kLogistic, operation("/", {rows.y, trials}),
            rows.weights ? rows.weights * trials : trials, shifted};
  };
  return traits;
}

FamilyTraits power_variance(LinkName link, double power) {
  FamilyTraits traits{power < 2 ? kNotNegative : kPositive};
  traits.is_concave = link == LOG && power > 1 && power < 2;
  return traits;
}

}  // namespace

FamilyTraits traits_of(const Family& family) {
  switch (family.distribution) {
    case BINOMIAL:
      return binomial(family.link);
    case NORMAL:
      return normal(family.link);
    case POISSON:
      return poisson(family.link);
    case GAMMA:
      return gamma(family.link);
    case INVERSE_GAUSSIAN:
      return inverse_gaussian();
    case NEGATIVE_BINOMIAL:
      return negative_binomial(family.link);
    case POWER_VARIANCE:
      return power_variance(family.link, family.variance_power);
  }
  throw Error(ErrorKind::kInput, "This version of gpubase does not know the family.");
}

}  // namespace gpubase
