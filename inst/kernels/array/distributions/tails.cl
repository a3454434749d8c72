// The logarithms of the incomplete gamma and beta ratios. Each method finds the tail that it finds
// well, and the other is its complement. `log_slope` gets the logarithm of how fast the result
// changes with log(x), or for the beta with logit(x).

// Beyond this, series and continued fractions are slower than quadrature.
#define LARGE_SHAPE 400
#define MOST_TERMS 500

HELPER wide complement_if(bool is_other, wide log_tail, wide* log_slope) {
  log_tail = fmin(log_tail, W(0));
  if (!is_other) return log_tail;
  const wide log_other = log1mexp(log_tail);
  *log_slope += log_tail - log_other;
  return log_other;
}

// The integral over s > 0 of exp(a log1pmx(u s) + b log1pmx(v s) - slope s), which is nearly a
// normal tail. Gauss and Legendre's 24 points cover the stretch in which it falls by exp(-40).
ROUTINE wide tail_integral(wide a, wide u, wide b, wide v, wide slope) {
  const wide nodes[12] = {W(0.06405689286260563), W(0.1911188674736163), W(0.3150426796961634),
                          W(0.4337935076260451),  W(0.5454214713888396), W(0.6480936519369755),
                          W(0.7401241915785544),  W(0.820001985973903),  W(0.886415527004401),
                          W(0.9382745520027328),  W(0.9747285559713095), W(0.9951872199970213)};
  const wide weights[12] = {
      W(0.12793819534675221), W(0.1258374563468283),   W(0.12167047292780342),
      W(0.11550566805372561), W(0.1074442701159656),   W(0.09761865210411406),
      W(0.08619016153195329), W(0.07334648141108041),  W(0.05929858491543674),
      W(0.04427743881741955), W(0.028531388628933743), W(0.012341229799987091)};
  const wide reach =
      20 / (slope / 2 + hypot(slope / 2, hypot(sqrt(a) * u, sqrt(b) * v) * sqrt(W(20))));
  wide sum = 0;
  for (int k = 0; k < 24; ++k) {
    const wide s = reach * (k < 12 ? 1 - nodes[k] : 1 + nodes[k - 12]);
    const wide bend = a * log1pmx(u * s) + (b > 0 ? b * log1pmx(v * s) : 0);
    sum += weights[k < 12 ? k : k - 12] * exp(bend - slope * s);
  }
  return reach * sum;
}

// Steed's evaluation of 1 / (b0 + a1 / (b1 + ...)). `inverse`, `change` and `sum` all start as 1 /
// b0. Returns whether it has converged.
HELPER bool add_fraction_term(wide a, wide b, wide* inverse, wide* change, wide* sum) {
  const wide part = a * *inverse;
  *inverse = 1 / (b + part);
  *change *= -part * *inverse;
  *sum += *change;
  return fabs(*change) <= 8 * EPSILON * *sum;
}

// A tail over x^a exp(-x) / gamma(a): the upper by Legendre's fraction, or the lower by its series.
HELPER wide gamma_tail_ratio(wide a, wide x, bool is_upper) {
  if (a > LARGE_SHAPE)
    return tail_integral(a - 1, is_upper ? 1 : -1, 0, 0, is_upper ? x - a + 1 : a - x - 1);
  wide sum = 1 / (is_upper ? x - a + 1 : a), change = sum, inverse = sum;
  for (int n = 1; n < MOST_TERMS; ++n) {
    if (is_upper) {
      if (add_fraction_term(n * (a - n), x - a + (2 * n + 1), &inverse, &change, &sum)) break;
    } else {
      change *= x / (a + n);
      sum += change;
      if (change <= 4 * EPSILON * sum) break;
    }
  }
  return sum;
}

// The power series of both ratios, without its first term. For the gamma, `shrink` is 0. It keeps
// the complement accurate when `a` is tiny.
HELPER wide log_power_series(wide a, wide mean, wide shrink) {
  wide sum = 0, term = 1;
  for (int n = 1; n < MOST_TERMS; ++n) {
    const wide both = 1 / (n * (a + n));
    term *= (n * shrink - mean) * (a + n) * both;
    sum += term * n * both;
    if (fabs(term) <= EPSILON) break;
  }
  return log1p(a * sum);
}

ROUTINE wide log_gamma_tail(wide a, wide x, bool is_upper, wide* log_slope) {
  *log_slope = 0;
  if (x <= 0 || isinf(x)) return (x > 0) != is_upper ? 0 : -INFINITE;
  if (a < 1 && x < 2) {
    const wide series = log_power_series(a, x, 0);
    *log_slope = log(a) - x - series;
    return complement_if(is_upper, a * log(x) - log_gamma_ratio(1, a) + series, log_slope);
  }
  const bool finds_upper = x >= a + 1;
  *log_slope = -log(gamma_tail_ratio(a, x, finds_upper));
  return complement_if(is_upper != finds_upper, log_poisson(a, x) + log(a) - *log_slope, log_slope);
}

// The lower tail over x^a y^b / beta(a, b), for x below the mean by `gap` / (a + b). The fraction
// is DiDonato and Morris's (1992), which stays exact when x is near 1.
HELPER wide beta_tail_ratio(wide a, wide b, wide x, wide y, wide gap) {
  if (fmin(a, b) > LARGE_SHAPE)
    return tail_integral(a - 1, -1, b - 1, x / y, (gap - y + x) / y) / y;
  wide early = 1 / (a + 1), sum = (a + 1) / a / (gap + 1), change = sum, inverse = sum;
  for (int n = 1; n < MOST_TERMS; ++n) {
    const wide late = 1 / (a + (2 * n + 1)), share = n * ((b - n) * x);
    const wide above = (a + (n - 1)) * early * ((a + b + (n - 1)) * x * early) * share;
    const wide below = n + share * early + (a + n) * late * (gap + 1 + n * (1 + y));
    if (add_fraction_term(above, below, &inverse, &change, &sum)) break;
    early = late;
  }
  return sum;
}

// y is 1 - x.
ROUTINE wide log_beta_tail(wide a, wide b, wide x, wide y, bool is_upper, wide* log_slope) {
  *log_slope = 0;
  if (x <= 0 || y <= 0) return (x > 0) != is_upper ? 0 : -INFINITE;
  const bool has_series = x <= y ? a <= 2 && b * x <= 2 : b <= 2 && a * y <= 2;
  const wide gap = beta_gap(a, b, x, y);
  const bool is_mirrored = has_series ? x > y : gap < 0;
  const wide p = is_mirrored ? b : a, q = is_mirrored ? a : b;
  const wide u = is_mirrored ? y : x, v = is_mirrored ? x : y;
  wide log_tail;
  if (has_series) {
    const wide series = log_power_series(p, q * u, u);
    *log_slope = log(p) + q * log1p(-u) - series;
    log_tail = p * log(u) - log_scaled_beta(p, q) + series;
  } else {
    *log_slope = -log(beta_tail_ratio(p, q, u, v, fabs(gap)));
    log_tail = log_beta_power(a, b, x, y) - *log_slope;
  }
  return complement_if(is_upper != is_mirrored, log_tail, log_slope);
}
