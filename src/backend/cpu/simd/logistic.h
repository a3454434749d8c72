#pragma once

#include "backend/cpu/simd/exponentials.h"
#include "backend/cpu/simd/location_scale.h"
#include "backend/cpu/simd/logarithms.h"

namespace gpubase::cpu::maths {

static inline Vector plogis(Vector z) { return 1 / (1 + exp(-z)); }

static inline Vector log_plogis(Vector z) {
  return (z < 0 ? z : Vector{}) - log1p_of_fraction(exp(-fabs(z)));
}

static inline Vector dlogis(Vector x, Vector location, Vector scale, Vector flags) {
  const Vector size = fabs(standardised(x, location, scale)), odds = exp(-size);
  const Vector density = odds / (scale * (1 + odds * (2 + odds)));
  if (!any_lane(is_log(flags))) return density;
  return is_log(flags) ? -size - 2 * log1p_of_fraction(odds) - log(scale) : density;
}

// The larger odds less 1 keep their digits near a half.
static inline Vector qlogis(Vector p, Vector location, Vector scale, Vector flags) {
  const Vector excess = 2 * p - 1;
  Vector z = times_sign(log1p(fabs(excess) / (p < 0.5 ? p : 1 - p)), excess);
  z = fabs(excess) <= 1 ? z : splat(kNan);
  if (any_lane(is_log(flags))) z = is_log(flags) ? p - log(-expm1(p)) : z;
  return quantile_at(z, location, scale, flags);
}

}  // namespace gpubase::cpu::maths
