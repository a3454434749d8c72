#pragma once

#include "backend/cpu/simd/vector.h"

namespace gpubase::cpu {

static inline void exp_loop(const void* const* operands, void* result, Size count) {
  constexpr double kModerate = 700;
  const auto* from = static_cast<const double*>(operands[0]);
  auto* to = static_cast<double*>(result);
  Vector extremes{};
  // The last elements go through a vector too, so that their bits do not depend on their place.
  const Size whole = count / kWidth * kWidth;
  for (Size at = 0; at < whole; at += kWidth) {
    const Vector x = load(from + at);
    extremes = x * x < kModerate * kModerate ? extremes : splat(1);
    store(to + at, exp_of_moderate(x));
  }
  for (Size at = whole; at < count; ++at) to[at] = exp_of_moderate(splat(from[at]))[0];

  for (Size at = add_lanes(extremes) > 0 ? 0 : whole; at < count; ++at) {
    const double x = from[at];
    if (!(x * x < kModerate * kModerate)) to[at] = x != x ? x : __builtin_exp(x);
  }
}

}  // namespace gpubase::cpu
