// Priors, and the terms of auxiliary parameters, for a team.

// Minus the slope of a normal or Student t's log density, over the `gap` from its location.
HELPER double prior_precision(double gap, double scale, double freedom) {
  const double z = gap / scale;
  return (isinf(freedom) ? 1 : (freedom + 1) / (freedom + z * z)) / scale / scale;
}

// Gives the log density, up to a constant, and adds its derivative to `slope`.
HELPER double add_one_prior(double gap, double scale, double freedom, double* slope) {
  const double z = gap / scale;
  *slope -= gap * prior_precision(gap, scale, freedom);
  return isinf(freedom) ? -z * z / 2 : -(freedom + 1) / 2 * log1p(z * z / freedom);
}

// The same for all coefficients, with the prior's log density times `weight`.
HELPER double add_prior(Team team, const PriorParts* prior, double weight,
                        __global const double* coefficients, __global double* gradient) {
  const i64 centred = prior->centred;
  const double subject = team_dot(team, prior->centre, coefficients, centred < 0 ? 0 : prior->size);
  double centred_slope = 0, of_centred = 0, of_others = 0;
  if (centred >= 0) {
    of_centred = add_one_prior(subject - prior->location[centred], prior->scale[centred],
                               prior->freedom[centred], &centred_slope);
  }
  FOR_LANES(j, prior->size) {
    double slope = centred < 0 ? 0 : centred_slope * prior->centre[j];
    if (j != centred) {
      of_others += add_one_prior(coefficients[j] - prior->location[j], prior->scale[j],
                                 prior->freedom[j], &slope);
    }
    gradient[j] += weight * slope;
  }
  return weight * (of_centred + team_sum(team, of_others));
}

// What Stirling's formula leaves of lgamma(x). Differences of lgamma() itself lose their digits
// where a shape or theta is large.
HELPER double stirling_remainder(double x, double* slope) {
  double value = *slope = 0;
  while (x > 0 && x < 15) {
    const double step = log1p(1 / x);
    value += (x + 0.5) * step - 1;
    *slope += step - (x + 0.5) / (x * (x + 1));
    x += 1;
  }
  const double s = 1 / (x * x);
  *slope -= s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))));
  return value + (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
}

// The lane's share of the sum of lgamma(y + theta) - lgamma(theta) - y log(theta) + y, and of its
// derivative.
HELPER void add_theta_terms(const AuxiliaryParts* parts, double theta, double* sums) {
  double base_slope = 0, slope = 0;
  const double base = stirling_remainder(theta, &base_slope);
  FOR_LANES(k, parts->distinct) {
    const double y = parts->counts[k], spread = log1p(y / theta);
    const double own = stirling_remainder(y + theta, &slope);
    sums[0] += parts->count_weights[k] * ((y + theta - 0.5) * spread + own - base);
    sums[1] += parts->count_weights[k] *
               (spread - (y + theta - 0.5) / (y + theta) * y / theta + slope - base_slope);
  }
}

HELPER void set_terms(AuxiliaryTerms* terms, double precision, double precision_slope, double rest,
                      double rest_slope) {
  terms->precision = precision;
  terms->precision_slope = precision_slope;
  terms->rest = rest;
  terms->rest_slope = rest_slope;
}

// With its prior.
HELPER void find_auxiliary_terms(Team team, const AuxiliaryParts* parts, double value,
                                 AuxiliaryTerms* terms) {
  const double weight = parts->weight;
  double sums[2] = {0, 0};
  if (parts->distribution == NEGATIVE_BINOMIAL) add_theta_terms(parts, value, sums);
  team_sums(team, sums, 2);
  set_terms(terms, 1, 0, sums[0], sums[1]);
  switch ((enum Distribution)parts->distribution) {
    case NORMAL:
      set_terms(terms, 1 / (value * value), -2 / (value * value * value), -weight * log(value),
                -weight / value);
      break;
    case GAMMA: {
      double slope = 0;
      const double remainder = stirling_remainder(value, &slope);
      const double linear = parts->log_response + weight;
      set_terms(terms, value, 1, value * linear + weight * (log(value) / 2 - remainder),
                linear + weight * (0.5 / value - slope));
      break;
    }
    case INVERSE_GAUSSIAN:
      set_terms(terms, value, 1, weight * log(value) / 2, weight / value / 2);
      break;
    case NEGATIVE_BINOMIAL:
    case BINOMIAL:
    case POISSON:
    case POWER_VARIANCE:
      break;
  }
  terms->rest_slope -= parts->prior_rate;
  terms->rest += add_one_prior(value - parts->prior_location, parts->prior_scale,
                               parts->prior_freedom, &terms->rest_slope) -
                 parts->prior_rate * value;
}

// Makes the gradient and then the value of the log posterior at a `point`, from those of a pass.
// That has a derivative by the auxiliary parameter only if the parameter `is_shared`.
HELPER void finish_posterior(Team team, const PriorParts* prior, const AuxiliaryParts* auxiliary,
                             bool has_auxiliary, bool is_shared, __global const double* point,
                             __global const double* passed, __global double* result) {
  const i64 size = prior->size;
  const double value = passed[size + (is_shared ? 1 : 0)];
  AuxiliaryTerms terms;
  set_terms(&terms, 1, 0, 0, 0);
  if (has_auxiliary) find_auxiliary_terms(team, auxiliary, point[size], &terms);
  FOR_LANES(j, size) result[j] = terms.precision * passed[j];
  const double log_prior = add_prior(team, prior, 1, point, result);
  if (LANE != 0) return;
  result[size] = terms.rest_slope + (is_shared ? passed[size] : terms.precision_slope * value);
  result[size + (has_auxiliary ? 1 : 0)] = terms.precision * value + terms.rest + log_prior;
}
