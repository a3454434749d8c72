#pragma once

// Makes code for the teams of inst/kernels/inference/team.cl C++, for a team of one. Its macros
// stay defined, so only a source file includes it, and after its other headers.

#include <cmath>

#include "linalg/host_dense.h"
#include "runtime/random.h"

// NOLINTBEGIN(bugprone-reserved-identifier): it is OpenCL's word.
#define __global
// NOLINTEND(bugprone-reserved-identifier)
#define LOCAL
#define HELPER inline
#define SHAPED [[gnu::always_inline]] inline
#define UNROLLED
#define MAD(a, b, c) ((a) * (b) + (c))
#define LANE 0
#define FOR_LANES(i, count) for (i64 i = 0, i##_end = (count); i < i##_end; ++i)
#define BATCH 1
#define FOR_BATCHES(count) FOR_LANES(batch_start, count)
#define IN_BATCH(k, i) if ([[maybe_unused]] const i64 k = 0, i = batch_start; true)
#define LOAD(type, name, from) type name[1] = {(from)[batch_start]}
#define TEAM_BARRIER() static_cast<void>(0)

namespace gpubase::team {

using i64 = Size;
using Index = Size;
using philox::gpu_rnorm, philox::gpu_runif, philox::u64;
using std::cos, std::cosh, std::exp, std::fabs, std::fmax, std::fmin, std::isfinite, std::isinf;
using std::log, std::log1p, std::sin, std::sinh, std::sqrt, std::tanh;

struct Team {};

inline void team_sums(Team /*team*/, double* /*values*/, int /*count*/) {}
inline double team_sum(Team /*team*/, double value) { return value; }

inline double team_dot(Team /*team*/, const double* a, const double* b, i64 count) {
  return Eigen::Map<const Vector>(a, count).dot(Eigen::Map<const Vector>(b, count));
}

inline void team_totals(Team /*team*/, const double* from, int count, i64 across, int length,
                        i64 along, double* totals) {
  for (i64 k = 0; k < count; ++k) {
    double sum = 0;
    for (i64 i = 0; i < length; ++i) sum += from[k * across + i * along];
    totals[k] = sum;
  }
}

inline void team_times(const double* square, i64 order, bool is_transposed, const double* x,
                       double* to) {
  times_square(square, order, is_transposed, x, to);
}

inline void team_stretch(Team /*team*/, const double* directions, const double* amounts, i64 count,
                         i64 size, double* x) {
  Eigen::Map<Vector> stretched(x, size);
  for (i64 k = 0; k < count && amounts[k] != 0; ++k) {
    const Eigen::Map<const Vector> along(directions + k * size, size);
    stretched += amounts[k] * along.dot(stretched) * along;
  }
}

}  // namespace gpubase::team
