#pragma once

#include "backend/cpu/simd/exponentials.h"
#include "backend/cpu/simd/logarithms.h"
#include "backend/cpu/simd/rounding.h"

namespace gpubase::cpu::maths {

GPUBASE_STEP Pair log_of_power(Vector base, Vector exponent) {
  return times(precise_log(factors_of(fabs(base))), exponent);
}

// R's `^` for finite numbers. The error before the last rounding is under half a unit, so a power
// that a double can hold is exact. The other whole powers of whole numbers, such as 10^-5, are
// compared with constants, and are left to the row.
GPUBASE_STEP Vector power(const Pair& logarithm, Vector base, Vector exponent) {
  const Vector size = fabs(base), of_size = exp_of_pair(logarithm);
  const Mask is_fraction = fabs(rint(exponent) - exponent) > 0;
  if (all_lanes(both(is_fraction, both(base > 0, base < kInfinity)))) return of_size;
  const Vector if_whole = both(of_size >= 1, of_size <= 0x1p53) ? of_size : splat(kNan);
  const Vector unsigned_power = rint(base) == base ? if_whole : of_size;
  const Vector to_whole = is_odd(exponent) ? times_sign(unsigned_power, base) : unsigned_power;
  const Vector usual = rint(exponent) == exponent ? to_whole : base > 0 ? of_size : splat(kNan);
  const Vector of_zero = exponent > 0 ? Vector{} : splat(kNan);
  const Vector finite = exponent == 2 ? base * base : base == 0 ? of_zero : usual;
  return size + fabs(exponent) < kInfinity ? finite : splat(kNan);
}

}  // namespace gpubase::cpu::maths
