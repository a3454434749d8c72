#pragma once

#include "backend/cpu/simd/simd.h"

namespace gpubase::cpu {

constexpr Size kWidth = GPUBASE_SIMD_WIDTH;
using Vector = double __attribute__((vector_size(kWidth * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(kWidth * sizeof(double))));
using Floats = float __attribute__((vector_size(sizeof(Vector))));
using HalfFloats = float __attribute__((vector_size(sizeof(Vector) / 2)));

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

}  // namespace gpubase::cpu
