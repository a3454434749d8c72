// The files of this folder are kernel source and C++. They work in the widest real that a device
// has, and on logarithms throughout, so that nothing underflows in a tail.

#if HAS_DOUBLES
typedef double wide;
#define BY_WIDTH(of_doubles, of_floats) (of_doubles)
#else
typedef float wide;
#define BY_WIDTH(of_doubles, of_floats) (of_floats)
#endif

#define W(x) ((wide)(x))
#define EPSILON BY_WIDTH(0x1p-53, 0x1p-24F)
// exp() of this is near the largest number.
#define LARGEST_LOG BY_WIDTH(700.0, 85.0F)
#define INFINITE W(FLOAT_INFINITY)
#define LOG_TWO W(0.6931471805599453)
#define LOG_ROOT_TWO_PI W(0.9189385332046728)

// The flags of a density, a distribution function or a quantile function.
#define IS_UPPER(flags) (((flags)&1) != 0)
#define IS_LOG(flags) (((flags)&2) != 0)
#define IS_STRICT(flags) (((flags)&4) != 0)

HELPER wide within(wide x, wide least, wide most) { return fmin(fmax(x, least), most); }

HELPER wide from_log(wide log_value, int flags) {
  return IS_LOG(flags) ? log_value : exp(log_value);
}

// A distribution function beyond the left end of the values, or at the right end.
HELPER wide at_end(bool is_right, int flags) {
  return from_log(is_right != IS_UPPER(flags) ? 0 : -INFINITE, flags);
}

// log(1 - exp(x)), after Maechler (2012).
HELPER wide log1mexp(wide x) { return x > -LOG_TWO ? log(-expm1(x)) : log1p(-exp(x)); }

// The logarithm of the tail that is asked for, from the `p` of a quantile function. NaN if that is
// no probability.
HELPER wide log_tail_of(wide p, int flags, bool is_upper) {
  if (IS_LOG(flags) ? p > 0 : p < 0 || p > 1) return FLOAT_NAN;
  if (is_upper == IS_UPPER(flags)) return IS_LOG(flags) ? p : log(p);
  return IS_LOG(flags) ? log1mexp(p) : log1p(-p);
}

// log(1 + t) - t
HELPER wide log1pmx(wide t) {
  if (!(fabs(t) < W(0.25))) return log1p(t) - t;
  const wide v = t / (2 + t), s = v * v;
  const wide late =
      W(2) / 11 + s * (W(2) / 13 + s * (W(2) / 15 + s * (W(2) / 17 + s * (W(2) / 19))));
  return v * (s * (W(2) / 3 + s * (W(2) / 5 + s * (W(2) / 7 + s * (W(2) / 9 + s * late)))) - t);
}

// k log(k / mean) + mean - k, given `gap` = mean - k without cancellation (Loader 2000).
HELPER wide half_deviance(wide k, wide mean, wide gap) {
  if (k == 0) return mean;
  if (fabs(gap) < k / 4) return -k * log1pmx(gap / k);
  const wide log_ratio = log(mean / k);
  return gap - k * (fabs(log_ratio) < LARGEST_LOG ? log_ratio : log(mean) - log(k));
}

// log(k!) - k log(k) + k. Small k are first stepped up to where Stirling's series serves.
ROUTINE wide factorial_rest(wide k) {
  if (k == 0) return 0;
  wide m = k, product = 1;
  while (m < 10) {
    m += 1;
    product *= m;
  }
  const wide r = 1 / m, s = r * r;
  const wide late = W(1) / 1680 - s * (W(1) / 1188 - s * (W(691) / 360360 - s * (W(1) / 156)));
  const wide rest =
      LOG_ROOT_TWO_PI + r * (W(1) / 12 - s * (W(1) / 360 - s * (W(1) / 1260 - s * late)));
  if (m == k) return rest + log(k) / 2;
  return rest + (m + W(0.5)) * log(m) - (m - k) - log(product) - k * log(k);
}

// log(gamma(b + a) / gamma(b)) for `a` up to 2, with its relative accuracy however small `a` is.
ROUTINE wide log_gamma_ratio(wide b, wide a) {
  wide excess = 0;
  while (b < 10) {
    excess += (1 + excess) * (a / b);
    b += 1;
  }
  // The terms of Stirling's series fall by 1 - x^n, which is (1 - x) times these sums of powers.
  const wide x = b / (b + a), s = 1 / (b * b);
  const wide s3 = 1 + x + x * x, s5 = 1 + x + x * x * s3, s7 = 1 + x + x * x * s5;
  const wide s9 = 1 + x + x * x * s7, s11 = 1 + x + x * x * s9;
  const wide late = s7 * (W(1) / 1680) - s * (s9 * (W(1) / 1188) - s * s11 * (W(691) / 360360));
  const wide fall = W(1) / 12 - s * (s3 * (W(1) / 360) - s * (s5 * (W(1) / 1260) - s * late));
  return (b - W(0.5)) * log1p(a / b) - a + a * log(b + a) - a / (b + a) / b * fall - log1p(excess);
}

// log(mean^k exp(-mean) / k!)
HELPER wide log_poisson(wide k, wide mean) {
  return -half_deviance(k, mean, mean - k) - factorial_rest(k);
}

// a y - b x, where x + y = 1. The smaller of those two is the more exact.
HELPER wide beta_gap(wide a, wide b, wide x, wide y) {
  const wide sum = a + b, error = fmin(a, b) - (sum - fmax(a, b));
  return x < y ? fma(-sum, x, a) - error * x : fma(sum, y, -b) + error * y;
}

HELPER wide binomial_rest(wide a, wide b) {
  return factorial_rest(a + b) - factorial_rest(fmax(a, b)) - factorial_rest(fmin(a, b));
}

// log(choose(a + b, a) x^a y^b)
ROUTINE wide log_binomial(wide a, wide b, wide x, wide y) {
  const wide gap = beta_gap(a, b, x, y);
  return binomial_rest(a, b) - half_deviance(a, (a + b) * x, -gap) -
         half_deviance(b, (a + b) * y, gap);
}

// log(x^a y^b / beta(a, b)), which is the density of the logit of a beta variable.
HELPER wide log_beta_power(wide a, wide b, wide x, wide y) {
  return log_binomial(a, b, x, y) + log(fmin(a, b) * (fmax(a, b) / (a + b)));
}

// log(a beta(a, b))
ROUTINE wide log_scaled_beta(wide a, wide b) {
  if (a <= 2) return log_gamma_ratio(1, a) - log_gamma_ratio(b, a);
  return (1 - b) * log1p(a / b) - a * log1p(b / a) - binomial_rest(a, b);
}
