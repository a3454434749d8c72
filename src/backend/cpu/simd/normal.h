#pragma once

#include "backend/cpu/simd/exponentials.h"
#include "backend/cpu/simd/location_scale.h"
#include "backend/cpu/simd/logarithms.h"

namespace gpubase::cpu::maths {

// exp(-z^2 / 2). The square's rounding error would grow with the exponent, so it is kept.
GPUBASE_STEP Vector bell(Vector z) { return exp_of_pair(exact_product(-0.5 * z, z)); }

// The tail beyond `size` is bell(size) over 2 plus this.
GPUBASE_STEP Vector divisor_excess(Vector size) {
  return size * polynomial(kNormalDivisor, 1 - 8 / (size + 4));
}

static inline Vector erfc(Vector x) {
  const Vector divisor = 1 + 0.5 * divisor_excess(fabs(x) * 1.4142135623730951);
  const Vector both_tails = exp_of_pair(exact_product(-x, x)) / divisor;
  return x < 0 ? 2 - both_tails : both_tails;
}

static inline Vector pnorm(Vector z) {
  const Vector tail = bell(z) / (2 + divisor_excess(fabs(z)));
  return z > 0 ? 1 - tail : tail;
}

static inline Vector log_pnorm(Vector z) {
  const Vector excess = divisor_excess(fabs(z));
  const Vector logarithm = log1p(z > 0 ? 0 - bell(z) / (2 + excess) : 1 + excess);
  return z > 0 ? logarithm : -0.5 * z * z - logarithm;
}

static inline Vector dnorm(Vector x, Vector mean, Vector sd) {
  return 0.3989422804014327 * bell(standardised(x, mean, sd)) / sd;
}

static inline Vector log_dnorm(Vector x, Vector mean, Vector sd) {
  const Vector z = standardised(x, mean, sd);
  return -(0.9189385332046728 + 0.5 * z * z + log(sd));
}

// NaN for a tail under exp(-750).
static inline Vector qnorm(Vector p, Vector mean, Vector sd, Vector flags) {
  Vector lower = p, upper = 1 - p, excess = p - 0.5;
  if (any_lane(is_log(flags))) {
    lower = is_log(flags) ? exp(p) : lower;
    upper = is_log(flags) ? -expm1(p) : upper;
    excess = is_log(flags) ? 0.5 * expm1(p + 0.6931471805599453) : excess;
  }
  const Vector spread = -log(4 * lower * upper);
  Vector z = excess * polynomial(kNormalCentre, spread - 3);
  if (any_lane(spread > 6)) {
    const Vector depth = both(is_log(flags), excess < 0) ? -p : -log(excess < 0 ? lower : upper);
    const Vector size = sqrt(depth) * polynomial(kNormalTail, log(depth) - 4.25);
    z = spread > 6 ? (depth < 750 ? times_sign(size, excess) : splat(kNan)) : z;
  }
  return quantile_at(z, mean, sd, flags);
}

}  // namespace gpubase::cpu::maths
