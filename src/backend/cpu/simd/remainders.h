#pragma once

#include "backend/cpu/simd/likelihood.h"

// The remainders of remainders.cl, on vectors of floats.
namespace gpubase::cpu {
namespace {
namespace in_floats {

using namespace families;
using real = Floats;
using Lanes = std::int32_t __attribute__((vector_size(sizeof(Floats))));

static inline Floats fabs(Floats x) {
  return reinterpret_cast<Floats>(reinterpret_cast<Lanes>(x) & 0x7FFFFFFF);
}

static inline bool any_lane(Lanes holds) {
  const auto pairs = reinterpret_cast<Bits>(holds);
  std::uint64_t any = 0;
#pragma GCC unroll 8
  for (Size lane = 0; lane < kWidth; ++lane) any |= pairs[lane];
  return any != 0;
}

// Few rows need these two, so they share the functions of doubles.
template <Vector (*kFunction)(Vector)>
static inline Floats through_doubles(Floats x) {
  HalfFloats halves[2];
  std::memcpy(halves, &x, sizeof x);
  for (HalfFloats& half : halves)
    half = __builtin_convertvector(kFunction(__builtin_convertvector(half, Vector)), HalfFloats);
  std::memcpy(&x, halves, sizeof x);
  return x;
}

static inline Floats expm1(Floats x) { return through_doubles<maths::expm1>(x); }
static inline Floats log1p(Floats x) { return through_doubles<maths::log1p>(x); }

#define HELPER static inline __attribute__((always_inline))
#define K(constant) (static_cast<float>(constant) - Floats{})
#define UNROLLED _Pragma("GCC unroll 8")
#define MAD(a, b, c) ((a) * (b) + (c))
#define ANY any_lane
#define FLOAT_INFINITY __builtin_inff()
#include "../inst/kernels/models/remainders.cl"
#undef HELPER
#undef K
#undef UNROLLED
#undef MAD
#undef ANY
#undef FLOAT_INFINITY

// A summand of points.h. Its values are the remainder and its size.
class Remainders {
 public:
  static constexpr Size kValues = 2;

  explicit Remainders(const RowBlockOf<float>& block) : block_(block) {
    for (Size i = 0; i < kRowBlock; i += kLanes<float>) {
      find_series(&series_[i / kLanes<float>], block.family, load(block.y + i),
                  load_or(block.weights, i, 1));
    }
  }

  template <bool kKeepsSlopes>
  void add(const float* /*point*/, float* rows, double* results) const {
    // A far move is rare, so each block is searched only once for one.
    Lanes is_far{};
    for (Size i = 0; i < kRowBlock; i += kLanes<float>)
      is_far |= fabs(load(rows + i)) > static_cast<float>(NEAR_MOVE);
    const bool has_far = any_lane(is_far);
    const Family* family = block_.family;
    const bool has_groups = block_.residuals != nullptr;
    Floats values{};
    Floats sizes{};
    for (Size i = 0; i < kRowBlock; i += kLanes<float>) {
      Remainder remainder;
      const Series* own = &series_[i / kLanes<float>];
      find_near_remainder(&remainder, own, load(rows + i));
      if (has_far) mend_if_far(&remainder, own, family, load(rows + i));
      if (kKeepsSlopes && has_groups) take_second_order(&remainder, own, family, load(rows + i));
      values += remainder.value;
      sizes += remainder.size;
      if (kKeepsSlopes) store(rows + i, remainder.slope);
    }
    results[0] += add_lanes(values);
    results[1] += add_lanes(sizes);
  }

 private:
  const RowBlockOf<float>& block_;
  // What the remainders of all points share.
  Series series_[kRowBlock / kLanes<float>];
};

}  // namespace in_floats
}  // namespace
}  // namespace gpubase::cpu
