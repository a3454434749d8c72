#pragma once

#include "backend/cpu/simd/vector.h"

namespace gpubase::cpu {

// Independent accumulators hide the latency of an addition.
constexpr Size kAccumulators = 4;
constexpr Size kStride = kAccumulators * kWidth;

static inline Summary total_of(const double* values, Size count) {
  Vector sums[kAccumulators] = {};
  Vector errors[kAccumulators] = {};
  Size at = 0;
  for (; at + kStride <= count; at += kStride) {
#pragma GCC unroll 4
    for (Size i = 0; i < kAccumulators; ++i) {
      KAHAN_ADD(Vector, sums[i], errors[i], load(values + at + i * kWidth))
    }
  }
#pragma GCC unroll 4
  for (Size i = 1; i < kAccumulators; ++i) {
    KAHAN_ADD(Vector, sums[0], errors[0], sums[i])
    errors[0] += errors[i];
  }
  Summary summary;
  for (Size lane = 0; lane < kWidth; ++lane) summary.total.merge({sums[0][lane], errors[0][lane]});
  for (; at < count; ++at) summary.total.add(values[at]);
  return summary;
}

// The sum of (value - shift - mean) to the power 1 or 2.
template <int kPower>
static inline double sum_deviations(const double* values, Size count, double shift, double mean) {
  Vector sums[kAccumulators] = {};
  Size at = 0;
  for (; at + kStride <= count; at += kStride) {
#pragma GCC unroll 4
    for (Size i = 0; i < kAccumulators; ++i) {
      const Vector deviation = load(values + at + i * kWidth) - shift - mean;
      sums[i] += kPower == 1 ? deviation : deviation * deviation;
    }
  }
  double sum = add_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; at < count; ++at) {
    const double deviation = values[at] - shift - mean;
    sum += kPower == 1 ? deviation : deviation * deviation;
  }
  return sum;
}

// Two passes over a block that is in the cache.
static inline Summary moments_of(const double* values, Size count) {
  Summary summary;
  Moments& moments = summary.moments;
  moments.count = static_cast<double>(count);
  moments.shift = values[0];
  moments.mean = sum_deviations<1>(values, count, moments.shift, 0) / moments.count;
  moments.squares.sum = sum_deviations<2>(values, count, moments.shift, moments.mean);
  return summary;
}

static inline Summary range_of(const double* values, Size count) {
  Vector least = splat(values[0]);
  Vector greatest = least;
  Vector sum{};
  Size at = 0;
  for (; at + kWidth <= count; at += kWidth) {
    const Vector value = load(values + at);
    least = value < least ? value : least;
    greatest = value > greatest ? value : greatest;
    sum += value;
  }
  Summary summary;
  summary.total.sum = add_lanes(sum);
  for (Size lane = 0; lane < kWidth; ++lane) {
    summary.least = std::min<double>(summary.least, +least[lane]);
    summary.greatest = std::max<double>(summary.greatest, +greatest[lane]);
  }
  for (; at < count; ++at) {
    summary.least = std::min(summary.least, values[at]);
    summary.greatest = std::max(summary.greatest, values[at]);
    summary.total.sum += values[at];
  }
  return summary;
}

}  // namespace gpubase::cpu
