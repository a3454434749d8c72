#pragma once

#include "backend/cpu/simd/vector.h"

// The table of families, on vectors.
namespace gpubase::cpu {
namespace {
namespace table {

using namespace families;
using real = Vector;

static inline Vector each_lane(double (*function)(double), Vector x) {
  for (Size lane = 0; lane < kWidth; ++lane) x[lane] = function(x[lane]);
  return x;
}

static inline Vector fabs(Vector x) { return x < 0 ? -x : x; }
static inline Vector log(Vector x) { return log_of(x); }
static inline Vector erfc(Vector x) { return each_lane(std::erfc, x); }
static inline Vector expm1(Vector x) { return each_lane(std::expm1, x); }
static inline Vector atan(Vector x) { return each_lane(std::atan, x); }

static inline Vector sqrt(Vector x) {
  for (Size lane = 0; lane < kWidth; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

static inline Vector exp(Vector x) {
  constexpr double kModerate = 700;
  const Vector beyond = x < 0 ? Vector{} : x * __builtin_inf();
  return fabs(x) < kModerate ? exp_of_moderate(x) : beyond;
}

// The second term puts back what the addition rounded off.
static inline Vector log1p(Vector x) {
  const Vector sum = 1 + x;
  return log(sum) + (x - (sum - 1)) / sum;
}

#define HELPER static inline __attribute__((always_inline))
#define K(constant) splat(constant)
#define PI 3.141592653589793
#define FLOAT_INFINITY __builtin_inf()
#define EXP_OF_MODERATE exp_of_moderate
#define LOG1P_OF_FRACTION log1p_of_fraction
#include "../inst/kernels/models/families.cl"
#undef HELPER
#undef K
#undef PI
#undef FLOAT_INFINITY

}  // namespace table
}  // namespace
}  // namespace gpubase::cpu
