// Quantiles of the standard normal, gamma and beta, from the logarithms of both tails.

#define POLYNOMIAL(x, c0, c1, c2, c3, c4, c5, c6, c7) \
  (W(c0) +                                            \
   (x) * (W(c1) +                                     \
          (x) * (W(c2) +                              \
                 (x) * (W(c3) + (x) * (W(c4) + (x) * (W(c5) + (x) * (W(c6) + (x)*W(c7))))))))

// The rational approximations are Wichura's (1988). This one is for p - 1/2 up to 0.425.
HELPER wide normal_centre(wide excess) {
  const wide r = W(0.180625) - excess * excess;
  return excess *
         POLYNOMIAL(r, 3.3871328727963665, 133.14166789178438, 1971.5909503065513,
                    13731.69376550946, 45921.95393154987, 67265.7709270087, 33430.57558358813,
                    2509.0809287301227) /
         POLYNOMIAL(r, 1, 42.31333070160091, 687.1870074920579, 5394.196021424751,
                    21213.794301586597, 39307.89580009271, 28729.085735721943, 5226.495278852546);
}

// The size of the quantile that leaves a smaller tail. Beyond the approximations, it inverts the
// series of Mills' ratio.
ROUTINE wide normal_tail_size(wide log_tail) {
  const wide root = sqrt(-log_tail), r = root - W(root <= 5 ? 1.6 : 5.0);
  if (root <= 5)
    return POLYNOMIAL(r, 1.4234371107496835, 4.630337846156546, 5.769497221460691,
                      3.6478483247632045, 1.2704582524523684, 0.2417807251774506,
                      0.022723844989269184, 0.0007745450142783414) /
           POLYNOMIAL(r, 1, 2.053191626637759, 1.6763848301838038, 0.6897673349851,
                      0.14810397642748008, 0.015198666563616457, 0.0005475938084995345,
                      1.0507500716444169e-09);
  if (root <= 27)
    return POLYNOMIAL(r, 6.657904643501103, 5.463784911164114, 1.7848265399172913,
                      0.29656057182850487, 0.026532189526576124, 0.0012426609473880784,
                      2.7115555687434876e-05, 2.0103343992922881e-07) /
           POLYNOMIAL(r, 1, 0.599832206555888, 0.1369298809227358, 0.014875361290850615,
                      0.0007868691311456133, 1.8463183175100548e-05, 1.421511758316446e-07,
                      2.0442631033899397e-15);
  wide half_square = -log_tail;
  for (int turn = 0; turn < 4 && isfinite(log_tail); ++turn) {
    const wide s = W(0.5) / half_square;
    half_square = log1p(-s * (1 - 3 * s * (1 - 5 * s))) - log_tail - LOG_ROOT_TWO_PI -
                  (log(half_square) + LOG_TWO) / 2;
  }
  return sqrt(half_square) * sqrt(W(2));
}

HELPER wide normal_quantile(wide log_lower, wide log_upper) {
  const wide log_tail = fmin(log_lower, log_upper);
  const wide size = log_tail > W(-2.59) ? normal_centre(-expm1(log_tail + LOG_TWO) / 2)
                                        : normal_tail_size(log_tail);
  return log_lower < log_upper ? -size : size;
}

// Both tails are log-concave in log(x), and the beta's in logit(x), so Halley's method on their
// logarithms converges from anywhere. `bend` is the slope of the log density there. Returns the
// step.
HELPER wide halley_step(wide miss, wide log_slope, bool is_upper, wide bend, bool* is_last) {
  const wide slope = is_upper ? -exp(log_slope) : exp(log_slope);
  const wide newton = -miss / slope, correction = newton * (bend - slope) / 2;
  *is_last =
      !(fabs(newton) + fabs(correction) > BY_WIDTH(2e-5, 3e-3F) && fabs(newton) > 4 * EPSILON);
  return fabs(correction) < W(0.5) ? newton / (1 + correction) : newton;
}

#define MOST_STEPS 100

// Wilson and Hilferty's approximation, within bounds on the true quantile.
ROUTINE wide rough_gamma_quantile(wide a, wide log_lower, wide log_upper, wide* least, wide* most) {
  *least = a <= 2 ? exp((log_lower + log_gamma_ratio(1, a)) / a)
                  : a * exp((log_lower + factorial_rest(a)) / a - 1);
  *most = a + sqrt(2 * a) * sqrt(-log_upper) - log_upper;
  const wide root = 1 - 1 / (9 * a) + normal_quantile(log_lower, log_upper) / (3 * sqrt(a));
  return within(a * root * root * root, *least, *most);
}

ROUTINE wide gamma_quantile(wide a, wide log_lower, wide log_upper) {
  wide least, most, log_slope;
  wide x = rough_gamma_quantile(a, log_lower, log_upper, &least, &most);
  // The first term of the power series is then all of it.
  if (least < EPSILON) return least;
  const bool is_upper = log_upper < log_lower;
  bool is_last = false;
  for (int turn = 0; turn < MOST_STEPS && !is_last; ++turn) {
    const wide miss = log_gamma_tail(a, x, is_upper, &log_slope) - fmin(log_lower, log_upper);
    x = within(x * exp(halley_step(miss, log_slope, is_upper, a - x, &is_last)), least / 2, most);
  }
  return x;
}

// Formula 26.5.22 of Abramowitz and Stegun, or the gamma that the smaller shape tends to.
HELPER wide rough_beta_logit(wide a, wide b, wide log_lower, wide log_upper) {
  const wide z = normal_quantile(log_lower, log_upper), small = fmin(a, b), large = fmax(a, b);
  if (small > 1 && z * z < 2 * small) {
    const wide s = 1 / (2 * a - 1), t = 1 / (2 * b - 1), h = 2 / (s + t), excess = (z * z - 3) / 6;
    return log(a / b) +
           2 * (z * sqrt(h + excess) / h + (t - s) * (excess + W(5) / 6 - 2 / (3 * h)));
  }
  wide least, most;
  const wide g = rough_gamma_quantile(small, a <= b ? log_lower : log_upper,
                                      a <= b ? log_upper : log_lower, &least, &most);
  const wide logit = log(expm1(g / fmax(large + (small - 1) / 2, large / 2)));
  return a <= b ? logit : -logit;
}

// The logit keeps the digits of both x and 1 - x.
ROUTINE wide beta_quantile_logit(wide a, wide b, wide log_lower, wide log_upper) {
  wide least = (log_lower + log_scaled_beta(a, b)) / a,
       most = -(log_upper + log_scaled_beta(b, a)) / b;
  const wide negligible = log(EPSILON / (a + b + 1));
  if (least < negligible) return least;
  if (most > -negligible) return most;
  least = fmax(least - W(0.125), -LARGEST_LOG);
  most = fmin(most + W(0.125), LARGEST_LOG);
  const bool is_upper = log_upper < log_lower;
  wide logit = within(rough_beta_logit(a, b, log_lower, log_upper), least, most), log_slope;
  bool is_last = false;
  for (int turn = 0; turn < MOST_STEPS && !is_last; ++turn) {
    const wide odds = exp(logit), y = 1 / (1 + odds), x = odds * y;
    const wide miss = log_beta_tail(a, b, x, y, is_upper, &log_slope) - fmin(log_lower, log_upper);
    logit = within(logit + halley_step(miss, log_slope, is_upper, a * y - b * x, &is_last), least,
                   most);
  }
  return logit;
}
