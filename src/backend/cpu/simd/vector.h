#pragma once

#include "backend/cpu/simd/simd.h"

namespace gpubase::cpu {

constexpr Size kWidth = GPUBASE_SIMD_WIDTH;
using Vector = double __attribute__((vector_size(kWidth * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(kWidth * sizeof(double))));
using Floats = float __attribute__((vector_size(sizeof(Vector))));

template <class Real>
constexpr Size kLanes = sizeof(Vector) / sizeof(Real);

static inline Floats load(const float* from) {
  Floats value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

static inline void store(float* to, Floats value) { std::memcpy(to, &value, sizeof value); }

static inline Vector load(const double* from) {
  Vector value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

static inline void store(double* to, Vector value) { std::memcpy(to, &value, sizeof value); }

static inline Vector splat(double value) { return value - Vector{}; }

// Adds the upper half to the lower, again and again.
template <class Lanes>
static inline double add_lanes(Lanes value) {
  using Real = std::decay_t<decltype(value[0])>;
  if constexpr (sizeof value == 2 * sizeof(Real)) {
    return value[0] + value[1];
  } else {
    // GCC ignores this attribute on a `using` of a dependent type.
    typedef Real Half
        __attribute__((vector_size(sizeof value / 2)));  // NOLINT(modernize-use-using)
    Half halves[2];
    std::memcpy(halves, &value, sizeof value);
    return add_lanes(halves[0] + halves[1]);
  }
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

// log(x) for any x but the subnormal, which count as 0. It is a multiple of log(2), and the series
// of 2 atanh() for a factor between the roots of 1/2 and 2.
static inline Vector log_of(Vector x) {
  constexpr std::uint64_t kOne = 0x3FF0000000000000;
  constexpr std::uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD;
  constexpr std::uint64_t kTwoToThe52 = 0x4330000000000000;
  constexpr double kInfinity = __builtin_inf();
  constexpr int kTerms = 11;
  const Bits exponent = (reinterpret_cast<Bits>(x) + (kOne - kRootOfHalf)) >> 52;
  const auto factor = reinterpret_cast<Vector>(reinterpret_cast<Bits>(x) - (exponent << 52) + kOne);
  const Vector power = reinterpret_cast<Vector>(exponent | kTwoToThe52) - (0x1p52 + 1023);
  const Vector ratio = (factor - 1) / (factor + 1);
  const Vector square = ratio * ratio;
  Vector series{};
#pragma GCC unroll 11
  for (int term = kTerms - 1; term >= 0; --term) series = series * square + 2.0 / (2 * term + 1);
  const Vector usual = x < kInfinity ? power * 0.6931471805599453 + series * ratio : x;
  return x >= 0x1p-1022 ? usual : x >= 0 ? splat(-kInfinity) : splat(__builtin_nan(""));
}

}  // namespace gpubase::cpu
