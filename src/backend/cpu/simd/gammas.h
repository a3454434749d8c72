#pragma once

#include "backend/cpu/simd/logarithms.h"
#include "backend/cpu/simd/rounding.h"

// For positive numbers. Both step a small one to where a polynomial has their roots as factors.
namespace gpubase::cpu::maths {

// From here on, the asymptotic forms serve.
constexpr double kFar = 8;
constexpr int kMostSteps = 6;

static inline Vector lgamma(Vector x) {
  const Vector whole = rint(x), t = x - whole;
  // gamma(x) is gamma(2 + t) times this, or over it below 3/2.
  Vector factor = whole == 0 ? x * x + x : whole == 1 ? x : splat(1);
#pragma GCC unroll 8
  for (int step = 1; step <= kMostSteps; ++step)
    factor = whole >= step + 2.0 ? factor * (x - static_cast<double>(step)) : factor;
  const Pair logarithm = log_of_factors(factors_of(x < kFar ? factor : x));
  const Vector sign = whole < 2 ? splat(-1) : splat(1);
  const Vector near = t * polynomial(kLogGamma, t) + sign * logarithm.head + sign * logarithm.tail;
  const Vector inverse = 1 / x;
  const Vector rest = inverse * polynomial(kStirling, inverse * inverse) + 0.4189385332046727;
  const Vector far = (x - 0.5) * (logarithm.head - 1 + logarithm.tail) + rest;
  return both(x > 0, x < kInfinity) ? (x < kFar ? near : far) : splat(kNan);
}

static inline Vector digamma(Vector x) {
  const Vector whole = floor(x), t = x - whole;
  // digamma(x) is digamma(1 + t) plus this fraction.
  Vector above = whole == 0 ? splat(-1) : Vector{};
  Vector below = whole == 0 ? x : splat(1);
#pragma GCC unroll 8
  for (int step = 1; step <= kMostSteps; ++step) {
    const Vector term = x - static_cast<double>(step);
    above = term >= 1 ? above * term + below : above;
    below = term >= 1 ? below * term : below;
  }
  const Vector quotient = (x < kFar ? above : splat(1)) / (x < kFar ? below : x);
  const Vector from_root = t - kDigammaRoot[0] - kDigammaRoot[1];
  const Vector near = from_root * polynomial(kDigamma, t - 0.5) + quotient;
  const Vector rest = quotient * (0.5 + quotient * polynomial(kFarDigamma, quotient * quotient));
  return x > 0 ? (x < kFar ? near : log(x) - rest) : splat(kNan);
}

}  // namespace gpubase::cpu::maths
