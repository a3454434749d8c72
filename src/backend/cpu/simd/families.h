#pragma once

#include "backend/cpu/simd/normal.h"
#include "backend/cpu/simd/trigonometry.h"

// The table of families, on vectors.
namespace gpubase::cpu {
namespace {
namespace table {

using namespace families;
using real = Vector;
using maths::atan, maths::erfc, maths::exp, maths::expm1, maths::fabs, maths::log, maths::log1p,
    maths::sqrt;

#define HELPER static inline __attribute__((always_inline))
#define K(constant) splat(constant)
#define ALL maths::all_lanes
#define PI 3.141592653589793
#define FLOAT_INFINITY __builtin_inf()
#define EXP_OF_MODERATE maths::exp_of_moderate
#define LOG1P_OF_FRACTION maths::log1p_of_fraction
#include "../inst/kernels/models/families.cl"
#undef HELPER
#undef K
#undef ALL
#undef PI
#undef FLOAT_INFINITY

}  // namespace table
}  // namespace
}  // namespace gpubase::cpu
