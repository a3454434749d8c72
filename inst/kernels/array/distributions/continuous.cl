// R's functions of these names, on an argument and two parameters that are not missing.

// Opens a quantile function: finds both tails, and returns where the parameters do not matter.
#define FIND_TAILS(left_end, right_end)                                                         \
  const wide log_lower = log_tail_of(p, flags, false), log_upper = log_tail_of(p, flags, true); \
  if (log_lower != log_lower) return FLOAT_NAN;                                                 \
  if (isinf(log_lower)) return left_end;                                                        \
  if (isinf(log_upper)) return right_end;

// More degrees of freedom than these cannot be told from infinitely many.
#define MOST_FREEDOM BY_WIDTH(1e30, 1e15F)

HELPER wide point_mass(bool is_there, int flags) {
  return from_log(is_there ? INFINITE : -INFINITE, flags);
}

HELPER wide qnorm(wide p, wide mean, wide sd, int flags) {
  if (!IS_LOG(flags) && p > 0 && p < 1) {
    const wide excess = IS_UPPER(flags) ? W(0.5) - p : p - W(0.5);
    const wide z = fabs(excess) <= W(0.425)
                       ? normal_centre(excess)
                       : copysign(normal_tail_size(log(p < W(0.5) ? p : 1 - p)), excess);
    return sd < 0 ? FLOAT_NAN : mean + sd * z;
  }
  FIND_TAILS(-INFINITE, INFINITE)
  return sd < 0 ? FLOAT_NAN : mean + sd * normal_quantile(log_lower, log_upper);
}

HELPER wide dlogis(wide x, wide location, wide scale, int flags) {
  if (scale <= 0) return FLOAT_NAN;
  const wide size = fabs((x - location) / scale), odds = exp(-size);
  return IS_LOG(flags) ? -size - 2 * log1p(odds) - log(scale)
                       : odds / (scale * (1 + odds) * (1 + odds));
}

HELPER wide qlogis(wide p, wide location, wide scale, int flags) {
  if (IS_LOG(flags) ? p > 0 : p < 0 || p > 1) return FLOAT_NAN;
  const wide logit = IS_LOG(flags) ? p - log1mexp(p) : log(p / (1 - p));
  const wide z = IS_UPPER(flags) ? -logit : logit;
  return isinf(z) ? z : scale < 0 ? FLOAT_NAN : location + scale * z;
}

HELPER wide dunif(wide x, wide low, wide high, int flags) {
  if (high <= low) return FLOAT_NAN;
  const wide density = x < low || x > high ? 0 : 1 / (high - low);
  return IS_LOG(flags) ? log(density) : density;
}

HELPER wide punif(wide q, wide low, wide high, int flags) {
  if (high < low || isinf(low) || isinf(high)) return FLOAT_NAN;
  if (q >= high || q <= low) return at_end(q >= high, flags);
  const wide own = IS_UPPER(flags) ? high - q : q - low,
             other = IS_UPPER(flags) ? q - low : high - q;
  return IS_LOG(flags) ? -log1p(other / own) : own / (high - low);
}

HELPER wide qunif(wide p, wide low, wide high, int flags) {
  if (high < low || (IS_LOG(flags) ? p > 0 : p < 0 || p > 1)) return FLOAT_NAN;
  const wide share = IS_UPPER(flags) ? (IS_LOG(flags) ? -expm1(p) : 1 - p)
                     : IS_LOG(flags) ? exp(p)
                                     : p;
  return high == low ? low : low + share * (high - low);
}

HELPER wide dweibull(wide x, wide shape, wide scale, int flags) {
  if (shape <= 0 || scale <= 0) return FLOAT_NAN;
  if (x < 0 || isinf(x)) return point_mass(false, flags);
  if (shape == 1) return IS_LOG(flags) ? -x / scale - log(scale) : exp(-x / scale) / scale;
  if (isinf(shape)) return point_mass(x == scale, flags);
  const wide hazard = pow(x / scale, shape);
  if (x == 0 || isinf(hazard)) return point_mass(x == 0 && shape < 1, flags);
  return from_log(log(shape / scale) + (shape - 1) * log(x / scale) - hazard, flags);
}

HELPER wide pweibull(wide q, wide shape, wide scale, int flags) {
  if (shape <= 0 || scale <= 0) return FLOAT_NAN;
  if (q <= 0) return at_end(false, flags);
  const wide hazard = shape == 1 ? q / scale : pow(q / scale, shape);
  if (IS_UPPER(flags)) return from_log(-hazard, flags);
  if (!IS_LOG(flags)) return -expm1(-hazard);
  return hazard < EPSILON ? shape * log(q / scale) : log1mexp(-hazard);
}

HELPER wide qweibull(wide p, wide shape, wide scale, int flags) {
  if (shape <= 0 || scale <= 0) return FLOAT_NAN;
  if (IS_LOG(flags) && !IS_UPPER(flags) && p < -LARGEST_LOG)
    return isinf(p) ? 0 : scale * exp(p / shape);
  const wide hazard = 0 - log_tail_of(p, flags, true);
  if (hazard == 0 || !isfinite(hazard)) return hazard;
  return scale * (shape == 1 ? hazard : pow(hazard, 1 / shape));
}

// The exponential is the Weibull with a shape of 1, but its scale may be 0.
HELPER wide dexp(wide x, wide scale, wide unused, int flags) {
  (void)unused;
  return dweibull(x, 1, scale, flags);
}

HELPER wide pexp(wide q, wide scale, wide unused, int flags) {
  (void)unused;
  return scale == 0 ? at_end(q > 0, flags) : pweibull(q, 1, scale, flags);
}

HELPER wide qexp(wide p, wide scale, wide unused, int flags) {
  (void)unused;
  return scale == 0 ? 0 * qweibull(p, 1, 1, flags) : qweibull(p, 1, scale, flags);
}

HELPER wide dgamma(wide x, wide shape, wide scale, int flags) {
  if (shape < 0 || scale <= 0) return FLOAT_NAN;
  if (x == 0 && shape == 1) return from_log(-log(scale), flags);
  if (x <= 0 || shape == 0 || !isfinite(x / scale) || isinf(shape))
    return point_mass(x == 0 && shape < 1, flags);
  return from_log(log_poisson(shape, x / scale) + log(shape) - log(x), flags);
}

HELPER wide pgamma(wide q, wide shape, wide scale, int flags) {
  const wide x = q / scale;
  if (shape < 0 || scale <= 0 || x != x) return FLOAT_NAN;
  if (shape == 0 || isinf(shape)) return at_end(shape == 0 ? x > 0 : x == INFINITE, flags);
  wide log_slope;
  return from_log(log_gamma_tail(shape, x, IS_UPPER(flags), &log_slope), flags);
}

HELPER wide qgamma(wide p, wide shape, wide scale, int flags) {
  FIND_TAILS(0, INFINITE)
  if (shape < 0 || scale < 0) return FLOAT_NAN;
  return shape == 0 || isinf(shape) ? shape : scale * gamma_quantile(shape, log_lower, log_upper);
}

// A beta with a shape that is 0 or infinite has all its mass at this point, or -1 if it does not.
// With two shapes of 0, half of it is at either end.
HELPER wide beta_atom(wide a, wide b) {
  if (isinf(a) && isinf(b)) return W(0.5);
  return a == 0 || isinf(b) ? 0 : b == 0 || isinf(a) ? 1 : -1;
}

HELPER wide dbeta(wide x, wide a, wide b, int flags) {
  if (a < 0 || b < 0) return FLOAT_NAN;
  if (beta_atom(a, b) >= 0) return point_mass(x == beta_atom(a, b) || (x == 1 && b == 0), flags);
  if (x < 0 || x > 1) return point_mass(false, flags);
  if (x == 0 || x == 1) {
    const wide near = x == 0 ? a : b;
    return near == 1 ? from_log(log(x == 0 ? b : a), flags) : point_mass(near < 1, flags);
  }
  return from_log(log_beta_power(a, b, x, 1 - x) - log(x * (1 - x)), flags);
}

HELPER wide pbeta(wide q, wide a, wide b, int flags) {
  if (a < 0 || b < 0) return FLOAT_NAN;
  if (q <= 0 || q >= 1) return at_end(q >= 1, flags);
  if (a == 0 && b == 0) return from_log(-LOG_TWO, flags);
  if (beta_atom(a, b) >= 0) return at_end(q >= beta_atom(a, b), flags);
  wide log_slope;
  return from_log(log_beta_tail(a, b, q, 1 - q, IS_UPPER(flags), &log_slope), flags);
}

HELPER wide qbeta(wide p, wide a, wide b, int flags) {
  if (a < 0 || b < 0) return FLOAT_NAN;
  FIND_TAILS(0, 1)
  if (a == 0 && b == 0) return log_lower == log_upper ? W(0.5) : log_lower > log_upper ? 1 : 0;
  if (beta_atom(a, b) >= 0) return beta_atom(a, b);
  const wide logit = beta_quantile_logit(a, b, log_lower, log_upper);
  return logit < -LARGEST_LOG ? exp(logit) : 1 / (1 + exp(-logit));
}

// df / (df + t^2) has a beta distribution with shapes df / 2 and 1 / 2.
HELPER wide dt(wide x, wide df, wide unused, int flags) {
  (void)unused;
  if (df <= 0) return FLOAT_NAN;
  df = fmin(df, MOST_FREEDOM);
  const wide size = fabs(x) / sqrt(df);
  const wide log_base = size * EPSILON > 1 ? 2 * log(fabs(x)) - log(df) : log1p(size * size);
  return from_log(
      log_gamma_ratio(df / 2, W(0.5)) - log(df / 2) / 2 - LOG_ROOT_TWO_PI - (df + 1) / 2 * log_base,
      flags);
}

HELPER wide pt(wide q, wide df, wide unused, int flags) {
  (void)unused;
  if (df <= 0) return FLOAT_NAN;
  df = fmin(df, MOST_FREEDOM);
  const wide size = fabs(q) / sqrt(df), x = 1 / (1 + size * size);
  wide log_slope;
  const wide log_both = size * EPSILON > 1
                            ? df * (log(df) / 2 - log(fabs(q))) - log_scaled_beta(df / 2, W(0.5))
                            : log_beta_tail(df / 2, W(0.5), x, size * size * x, false, &log_slope);
  if ((q > 0) == IS_UPPER(flags)) return IS_LOG(flags) ? log_both - LOG_TWO : exp(log_both) / 2;
  return IS_LOG(flags) ? log1p(-exp(log_both) / 2) : 1 - exp(log_both) / 2;
}

HELPER wide qt(wide p, wide df, wide unused, int flags) {
  (void)unused;
  FIND_TAILS(-INFINITE, INFINITE)
  if (df <= 0) return FLOAT_NAN;
  if (df >= MOST_FREEDOM) return qnorm(p, 0, 1, flags);
  const wide log_both =
      IS_LOG(flags) ? fmin(log_lower, log_upper) + LOG_TWO : log(2 * fmin(p, 1 - p));
  if (log_both >= 0) return 0;
  const wide logit = beta_quantile_logit(df / 2, W(0.5), log_both, log1mexp(log_both));
  return copysign(exp((log(df) - logit) / 2), log_lower - log_upper);
}

// df1 x / (df1 x + df2) has a beta distribution with shapes df1 / 2 and df2 / 2.
HELPER wide df(wide x, wide df1, wide df2, int flags) {
  if (df1 <= 0 || df2 <= 0) return FLOAT_NAN;
  if (x == 0 && df1 == 2) return from_log(0, flags);
  if (x > 0 && isinf(df1) && isinf(df2)) return point_mass(x == 1, flags);
  const wide a = fmin(df1, MOST_FREEDOM) / 2, b = fmin(df2, MOST_FREEDOM) / 2;
  if (x <= 0 || isinf(x)) return point_mass(x == 0 && df1 < 2, flags);
  return from_log(log_beta_power(a, b, x / (x + b / a), b / a / (x + b / a)) - log(x), flags);
}

HELPER wide pf(wide q, wide df1, wide df2, int flags) {
  if (df1 <= 0 || df2 <= 0) return FLOAT_NAN;
  if (q <= 0 || isinf(q)) return at_end(q > 0, flags);
  if (isinf(df1) && isinf(df2)) return q == 1 ? from_log(-LOG_TWO, flags) : at_end(q > 1, flags);
  const wide a = fmin(df1, MOST_FREEDOM) / 2, b = fmin(df2, MOST_FREEDOM) / 2;
  wide log_slope;
  return from_log(
      log_beta_tail(a, b, q / (q + b / a), b / a / (q + b / a), IS_UPPER(flags), &log_slope),
      flags);
}

HELPER wide qf(wide p, wide df1, wide df2, int flags) {
  if (df1 <= 0 || df2 <= 0) return FLOAT_NAN;
  FIND_TAILS(0, INFINITE)
  if (isinf(df1) && isinf(df2)) return 1;
  const wide a = fmin(df1, MOST_FREEDOM) / 2, b = fmin(df2, MOST_FREEDOM) / 2;
  return exp(beta_quantile_logit(a, b, log_lower, log_upper) + log(b / a));
}
