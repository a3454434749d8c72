#pragma once

#include "backend/cpu/simd/series.h"

// What the normal and the logistic share. Both leave a scale that is not positive to the row.
namespace gpubase::cpu::maths {

GPUBASE_STEP Vector if_usual(Vector scale, Vector z) {
  return both(scale > 0, fabs(z) < kInfinity) ? z : splat(kNan);
}

static inline Vector standardised(Vector x, Vector location, Vector scale) {
  return if_usual(scale, (x - location) / scale);
}

// The flags of inst/kernels/array/distributions/logarithms.cl.
GPUBASE_STEP Mask is_log(Vector flags) { return has_low_bit(bits_of(flags + kRounder) >> 1); }
GPUBASE_STEP Mask is_upper(Vector flags) { return has_low_bit(bits_of(flags + kRounder)); }

// From the standard quantile of the lower tail. The choice between the product and the sum also
// keeps them from being contracted, so both round as in R.
GPUBASE_STEP Vector quantile_at(Vector z, Vector location, Vector scale, Vector flags) {
  return location + if_usual(scale, scale * (is_upper(flags) ? -z : z));
}

}  // namespace gpubase::cpu::maths
