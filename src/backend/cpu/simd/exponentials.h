#pragma once

#include "backend/cpu/simd/series.h"

namespace gpubase::cpu::maths {

// Beyond this size, an exponential is 0 or infinite.
constexpr double kLargestExponent = 746;

// The power of two that is nearest to exp(x), plus kRounder.
GPUBASE_STEP Vector shifted_power(Vector x) { return x * kLog2OfE[0] + kRounder; }

// exp(x) / 2^power
GPUBASE_STEP Pair exp_over_power(const Pair& x, Vector power) {
  const Vector high = x.head - power * kLogOfTwo[0], low = x.tail - power * kLogOfTwo[1];
  const Vector rest = high + low;
  const Pair linear = exact_sum(splat(1), high);
  return {linear.head, rest * rest * polynomial(kExp, rest) + (linear.tail + low)};
}

// For a result that is a normal number.
GPUBASE_STEP Vector times_power(Vector factor, Vector shifted) {
  return from_bits(bits_of(factor) + (bits_of(shifted) << 52));
}

// For |x| < 700.
GPUBASE_STEP Vector exp_of_moderate(Vector x) {
  const Vector shifted = shifted_power(x);
  return times_power(rounded(exp_over_power({x, Vector{}}, shifted - kRounder)), shifted);
}

GPUBASE_STEP Vector exp_of_pair(const Pair& x) {
  const Vector shifted = shifted_power(x.head), power = shifted - kRounder, size = fabs(x.head);
  const Vector factor = rounded(exp_over_power(x, power));
  if (all_lanes(size < 700)) return times_power(factor, shifted);
  const Vector beyond = x.head < 0 ? Vector{} : x.head * kInfinity;
  return size < kLargestExponent ? ldexp(factor, power) : beyond;
}

static inline Vector exp(Vector x) { return exp_of_pair({x, Vector{}}); }

static inline Vector expm1(Vector x) {
  const Vector power = shifted_power(x) - kRounder;
  const Pair factor = exp_over_power({x, Vector{}}, power);
  const Vector usual = ldexp(factor.head - ldexp(splat(1), -power) + factor.tail, power);
  return x < -40 ? splat(-1) : x > kLargestExponent ? splat(kInfinity) : x == 0 ? x : usual;
}

static inline Vector tanh(Vector x) {
  const Vector size = fabs(x), rise = expm1(2 * size);
  return times_sign(size > 20 ? splat(1) : rise / (rise + 2), x);
}

// These two are NaN where exp() overflows, which it does a little before them.
static inline Vector sinh(Vector x) {
  const Vector rise = expm1(fabs(x));
  return times_sign((rise + rise / (rise + 1)) * 0.5, x);
}

static inline Vector cosh(Vector x) {
  const Vector larger = exp(fabs(x));
  return larger < kInfinity ? larger * 0.5 + 0.5 / larger : splat(kNan);
}

}  // namespace gpubase::cpu::maths
