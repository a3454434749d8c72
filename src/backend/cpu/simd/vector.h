#pragma once

#include "backend/cpu/simd/simd.h"

namespace gpubase::cpu {

constexpr Size kWidth = GPUBASE_SIMD_WIDTH;
using Vector = double __attribute__((vector_size(kWidth * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(kWidth * sizeof(double))));

static inline Vector load(const double* from) {
  Vector value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

static inline void store(double* to, Vector value) { std::memcpy(to, &value, sizeof value); }

static inline Vector splat(double value) { return value - Vector{}; }

static inline double add_lanes(Vector value) {
  double lanes[kWidth];
  store(lanes, value);
#pragma GCC unroll 4
  for (Size half = kWidth / 2; half > 0; half /= 2) {
#pragma GCC unroll 4
    for (Size i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

// exp(x) for |x| < 700: a power of two times a Taylor series in what is left.
static inline Vector exp_of_moderate(Vector x) {
  constexpr double kRounder = 0x1.8p52;
  constexpr double kLog2E = 1.4426950408889634;
  constexpr double kLn2High = 0x1.62e42fee00000p-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  constexpr int kTerms = 13;
  const Vector rounded = x * kLog2E + kRounder;
  const Vector power = rounded - kRounder;
  const Vector rest = x - power * kLn2High - power * kLn2Low;
  double factorial = 6227020800;  // 13!
  Vector series = splat(1 / factorial);
#pragma GCC unroll 13
  for (int term = kTerms; term > 0; --term) {
    factorial /= term;
    series = series * rest + 1 / factorial;
  }
  return reinterpret_cast<Vector>(reinterpret_cast<Bits>(series) +
                                  (reinterpret_cast<Bits>(rounded) << 52));
}

// log(1 + x) for 0 <= x <= 1, as the series of 2 atanh(x / (2 + x)).
static inline Vector log1p_of_fraction(Vector x) {
  constexpr int kTerms = 17;
  const Vector ratio = x / (2 + x);
  const Vector square = ratio * ratio;
  Vector series{};
#pragma GCC unroll 17
  for (int term = kTerms - 1; term >= 0; --term) series = series * square + 2.0 / (2 * term + 1);
  return series * ratio;
}

}  // namespace gpubase::cpu
