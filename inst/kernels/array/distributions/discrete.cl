// R's functions for counts. The three distributions share their code, as a `kind`, a `size`, and
// the chances x and y = 1 - x of a success and a failure. The Poisson's size is its mean.

#define POISSON 0
#define BINOMIAL 1
#define NEGATIVE_BINOMIAL 2

// A quantile this near below a whole number counts as that number.
#define WHOLE_FUZZ W(1e-7)

HELPER bool is_whole(wide x, int flags) {
  return !(fabs(x - rint(x)) > (IS_STRICT(flags) ? W(1e-9) : WHOLE_FUZZ) * fmax(W(1), fabs(x)));
}

HELPER bool is_valid_count(int kind, wide size, wide x, int flags) {
  if (kind == POISSON) return size >= 0;
  return size >= 0 && x >= 0 && x <= 1 && (kind == BINOMIAL ? is_whole(size, flags) : x > 0);
}

HELPER wide count_density(int kind, wide k, wide size, wide x, wide y, int flags) {
  if (!is_valid_count(kind, size, x, flags)) return FLOAT_NAN;
  if (k < 0 || isinf(k) || !is_whole(k, flags)) return point_mass(false, flags);
  k = rint(k);
  if (isinf(size)) {
    const bool stays_at_zero = kind != POISSON && (kind == BINOMIAL ? x : y) == 0;
    return from_log(k == 0 && stays_at_zero ? 0 : -INFINITE, flags);
  }
  if (kind == POISSON) return from_log(log_poisson(k, size), flags);
  if (kind == BINOMIAL)
    return from_log(k > rint(size) ? -INFINITE : log_binomial(k, rint(size) - k, x, y), flags);
  if (size == 0) return from_log(k == 0 ? 0 : -INFINITE, flags);
  return from_log(log_binomial(size, k, x, y) - log1p(k / size), flags);
}

// For a whole k from 0 on.
ROUTINE wide log_count_tail(int kind, wide k, wide size, wide x, wide y, bool is_upper) {
  if (size == 0 || isinf(k) || (kind == BINOMIAL && k >= rint(size)))
    return is_upper ? -INFINITE : 0;
  wide log_slope;
  if (kind == POISSON) return log_gamma_tail(k + 1, size, !is_upper, &log_slope);
  if (kind == BINOMIAL) return log_beta_tail(k + 1, rint(size) - k, x, y, !is_upper, &log_slope);
  return log_beta_tail(size, k + 1, x, y, is_upper, &log_slope);
}

HELPER wide count_probability(int kind, wide q, wide size, wide x, wide y, int flags) {
  if (!is_valid_count(kind, size, x, flags) || (kind != POISSON && isinf(size))) return FLOAT_NAN;
  if (q < 0) return at_end(false, flags);
  return from_log(log_count_tail(kind, floor(q + WHOLE_FUZZ), size, x, y, IS_UPPER(flags)), flags);
}

// The least count whose tail reaches p, allowing for the rounding of both. The search starts from
// Cornish and Fisher's expansion, doubles its steps until it has passed the answer, and then
// halves.
ROUTINE wide count_quantile(int kind, wide p, wide size, wide x, wide y, int flags) {
  if (!is_valid_count(kind, size, x, flags) || (isinf(size) && kind != NEGATIVE_BINOMIAL))
    return FLOAT_NAN;
  const wide mean = kind == POISSON    ? size
                    : kind == BINOMIAL ? size * x
                    : y == 0           ? 0
                                       : size * y / x;
  const wide most = kind == BINOMIAL ? rint(size) : mean == 0 ? 0 : INFINITE;
  FIND_TAILS(0, most)
  if (mean == 0 || isinf(size)) return mean;
  const bool is_upper = log_upper < log_lower;
  const wide eased = p * (1 + (IS_UPPER(flags) != IS_LOG(flags) ? 2 : -2) * EPSILON);
  const wide own = log_tail_of(IS_LOG(flags) ? eased : fmin(eased, 1 - EPSILON), flags, is_upper);
  const wide target = own + (is_upper ? 1 : -1) * BY_WIDTH(256, 16) * EPSILON * (1 - own / 8);

  const wide variance = kind == POISSON ? mean : kind == BINOMIAL ? mean * y : mean / x;
  const wide skew = kind == POISSON ? 1 : kind == BINOMIAL ? y - x : (1 + y) / x;
  const wide z = normal_quantile(log_lower, log_upper);
  wide k = within(rint(mean + z * sqrt(variance) + skew * (z * z - 1) / 6), 0, most);
  wide short_of = -1, enough = most, step = fmax(W(1), 4 * EPSILON * k);
  for (int turn = 0; turn < 20 * MOST_STEPS; ++turn) {
    const wide log_tail = log_count_tail(kind, k, size, x, y, is_upper);
    const bool reaches = is_upper ? log_tail <= target : log_tail >= target;
    enough = reaches ? k : enough;
    short_of = reaches ? short_of : k;
    const wide stride = floor(fmin(step, (enough - short_of) / 2));
    k = reaches ? enough - stride : short_of + stride;
    if (k <= short_of || k >= enough) break;
    step *= 2;
  }
  return enough;
}

#define DEFINE_COUNT(name, kind, size, x, y)               \
  HELPER wide d##name(wide k, wide a, wide b, int flags) { \
    return count_density(kind, k, size, x, y, flags);      \
  }                                                        \
  HELPER wide p##name(wide q, wide a, wide b, int flags) { \
    return count_probability(kind, q, size, x, y, flags);  \
  }                                                        \
  HELPER wide q##name(wide p, wide a, wide b, int flags) { \
    return count_quantile(kind, p, size, x, y, flags);     \
  }

// The chance of a success for a mean. A size of 0 has all its mass at 0.
HELPER wide chance_for(wide size, wide mean) {
  return mean < 0 ? -1 : size == 0 ? 1 : 1 / (1 + mean / size);
}

// An infinite mean leaves no mass at any count, whatever the size.
HELPER bool is_poisson(wide size, wide mean) {
  return size == INFINITE || (size > 0 && mean == INFINITE);
}

DEFINE_COUNT(pois, POISSON, a, b, b)
DEFINE_COUNT(binom, BINOMIAL, a, b, 1 - b)
DEFINE_COUNT(nbinom, NEGATIVE_BINOMIAL, a, b, 1 - b)
DEFINE_COUNT(nbinom_mu, is_poisson(a, b) ? POISSON : NEGATIVE_BINOMIAL, is_poisson(a, b) ? b : a,
             chance_for(a, b), b / (a + b))
