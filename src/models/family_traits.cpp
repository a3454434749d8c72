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

FamilyTraits negative_binomial(LinkName link) {
  FamilyTraits traits{kNotNegative};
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
      return {kPositive};
    case NEGATIVE_BINOMIAL:
      return negative_binomial(family.link);
    case POWER_VARIANCE:
      return power_variance(family.link, family.variance_power);
  }
  throw Error(ErrorKind::kInput, "This version of gpubase does not know the family.");
}

}  // namespace gpubase
