#include "models/posterior/auxiliary.h"

#include <cmath>

namespace gpubase {
namespace {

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

// The sum of lgamma(y + theta) - lgamma(theta) - y log(theta) + y.
Auxiliary::Terms theta_terms(const Auxiliary& auxiliary, double theta) {
  const Sloped base = stirling_remainder(theta);
  Auxiliary::Terms terms;
  for (std::size_t k = 0; k < auxiliary.counts.size(); ++k) {
    const double y = auxiliary.counts[k];
    const double spread = std::log1p(y / theta);
    const Sloped own = stirling_remainder(y + theta);
    const double weight = auxiliary.count_weights[k];
    terms.rest += weight * ((y + theta - 0.5) * spread + own.value - base.value);
    terms.rest_slope +=
        weight * (spread - (y + theta - 0.5) / (y + theta) * y / theta + own.slope - base.slope);
  }
  return terms;
}

Auxiliary::Terms likelihood_terms(const Auxiliary& auxiliary, double value) {
  const double weight = auxiliary.weight;
  switch (auxiliary.distribution) {
    case families::NORMAL:
      return {1 / (value * value), -2 / (value * value * value), -weight * std::log(value),
              -weight / value};
    case families::GAMMA: {
      const Sloped remainder = stirling_remainder(value);
      const double linear = auxiliary.log_response + weight;
      return {value, 1, value * linear + weight * (std::log(value) / 2 - remainder.value),
              linear + weight * (0.5 / value - remainder.slope)};
    }
    case families::INVERSE_GAUSSIAN:
      return {value, 1, weight * std::log(value) / 2, weight / value / 2};
    default:
      return theta_terms(auxiliary, value);
  }
}

}  // namespace

Auxiliary::Terms Auxiliary::terms_at(double value) const {
  Terms terms = likelihood_terms(*this, value);
  terms.rest_slope -= prior_rate;
  terms.rest += prior.add_gradient(&value, &terms.rest_slope) - prior_rate * value;
  return terms;
}

}  // namespace gpubase
