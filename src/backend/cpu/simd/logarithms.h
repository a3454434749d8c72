#pragma once

#include "backend/cpu/simd/series.h"

namespace gpubase::cpu::maths {
namespace {

// (1 + excess) 2^power
struct Factors {
  Vector excess;
  Vector power;
};

}  // namespace

// For a positive, finite x. The first factor is between the roots of 1/2 and 2.
GPUBASE_STEP Factors factors_of(Vector x) {
  constexpr std::uint64_t kOne = 0x3FF0000000000000;
  constexpr std::uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD;
  constexpr std::uint64_t kTwoToThe52 = 0x4330000000000000;
  Bits bits = bits_of(x);
  Vector bias = splat(0x1p52 + 1023);
  if (const Mask is_subnormal = x < 0x1p-1022; any_lane(is_subnormal)) {
    bits = bits_of(is_subnormal ? x * 0x1p52 : x);
    bias = is_subnormal ? bias + 52 : bias;
  }
  const Bits exponent = (bits + (kOne - kRootOfHalf)) >> 52;
  return {from_bits(bits - (exponent << 52) + kOne) - 1, from_bits(exponent | kTwoToThe52) - bias};
}

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - (1 - s) f^2 / 2. So the rounding
// of the quotient touches only terms of the third order.
GPUBASE_STEP Pair log_of_factors(const Factors& x) {
  const Vector f = x.excess, s = f / (2 + f), square = s * s, half = 0.5 * f;
  const Pair linear = exact_sum(x.power * kLogOfTwo[0], f);
  const Vector small = x.power * kLogOfTwo[1] + linear.tail;
  return {linear.head, s * (square * polynomial(kAtanh, square) + half * f) + small - half * f};
}

// The same to about 64 bits, which a power needs.
GPUBASE_STEP Pair precise_log(const Factors& x) {
  const Vector f = x.excess, inverse = 1 / (2 + f), s = f * inverse;
  const Pair product = exact_product(s, f);
  const Vector s_error = (f - 2 * s - product.head - product.tail) * inverse;
  const Pair square = exact_product(s, s), cube = times(square, s), third = times(cube, kTwoThirds);
  const Pair linear = exact_sum(x.power * kLogOfTwo[0], 2 * s);
  const Pair cubic = exact_sum(linear.head, third.head);
  const Vector slope = 2 + 2 * square.head * (1 + square.head);
  const Vector small = x.power * kLogOfTwo[1] + linear.tail + cubic.tail + third.tail;
  const Vector late = cube.head * square.head * polynomial(kLateAtanh, square.head);
  return exact_sum(cubic.head, late + (s_error * slope + small));
}

// `usual` where x is positive and finite, and elsewhere what every logarithm is.
GPUBASE_STEP Vector with_ends(Vector x, Vector usual) {
  if (all_lanes(both(x > 0, x < kInfinity))) return usual;
  return x > 0 ? (x < kInfinity ? usual : x) : x == 0 ? splat(-kInfinity) : splat(kNan);
}

static inline Vector log(Vector x) { return with_ends(x, rounded(log_of_factors(factors_of(x)))); }

// It rounds once, and so is exact at whole powers of the base.
GPUBASE_STEP Vector log_times(Vector x, const double (&constant)[2]) {
  const Pair natural = log_of_factors(factors_of(x));
  return with_ends(x, rounded(times(exact_sum(natural.head, natural.tail), constant)));
}

static inline Vector log2(Vector x) { return log_times(x, kLog2OfE); }
static inline Vector log10(Vector x) { return log_times(x, kLog10OfE); }
static inline Vector xlogx(Vector x) { return x <= 0 ? Vector{} : x * log(x); }

// The quotient puts back what the addition rounded off.
static inline Vector log1p(Vector x) {
  const Vector sum = 1 + x;
  const Pair of_sum = log_of_factors(factors_of(sum));
  return sum == 1 ? x : with_ends(sum, of_sum.head + (of_sum.tail + (x - (sum - 1)) / sum));
}

// log(1 + x) for 0 <= x <= 1.
GPUBASE_STEP Vector log1p_of_fraction(Vector x) {
  return rounded(log_of_factors({x > 0.5 ? 0.5 * x - 0.5 : x, x > 0.5 ? splat(1) : Vector{}}));
}

// These two are NaN where the square overflows.
static inline Vector asinh(Vector x) {
  const Vector square = x * x;
  return times_sign(log1p(fabs(x) + square / (1 + sqrt(1 + square))), x);
}

static inline Vector acosh(Vector x) {
  const Vector excess = x - 1;
  return both(x >= 1, x < 0x1p511) ? log1p(excess + sqrt(excess * (x + 1))) : splat(kNan);
}

static inline Vector atanh(Vector x) {
  const Vector size = fabs(x);
  return times_sign(0.5 * log1p(2 * (size / (1 - size))), x);
}

}  // namespace gpubase::cpu::maths
