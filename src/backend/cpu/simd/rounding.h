#pragma once

#include "backend/cpu/simd/series.h"

namespace gpubase::cpu::maths {

static inline Vector floor(Vector x) {
  const Vector nearest = rint(x);
  return nearest > x ? nearest - 1 : nearest;
}

static inline Vector ceil(Vector x) { return -floor(-x); }
static inline Vector trunc(Vector x) { return times_sign(floor(fabs(x)), x); }

// For a whole number.
GPUBASE_STEP Mask is_odd(Vector x) { return rint(x * 0.5) != x * 0.5; }

// For 1 to 15 digits, where the result keeps at most 14.
static inline Vector round_to(Vector x, Vector digits) {
  Vector unit = splat(1);
  Vector left = digits;
  const auto take = [&](double count, double power) {
    unit = left >= count ? unit * power : unit;
    left = left >= count ? left - count : left;
  };
  take(8, 1e8);
  take(4, 1e4);
  take(2, 1e2);
  take(1, 1e1);
  const Vector size = fabs(x), units = size * unit, fewer = floor(units);
  const Vector down = fewer / unit, up = ceil(units) / unit;
  const Vector in_tie = is_odd(fewer) ? up : down;
  const Vector nearer = size - down < up - size ? down : size - down == up - size ? in_tie : up;
  const Vector usual = both(left == 0, units < 1e14) ? times_sign(nearer, x) : splat(kNan);
  return digits == 0 ? rint(x) : usual;
}

}  // namespace gpubase::cpu::maths
