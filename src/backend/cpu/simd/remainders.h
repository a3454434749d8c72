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

// What the remainders of all points share.
struct BlockSeries {
  Series at[kRowBlock / kLanes<float>];
};

static inline void find_block_series(BlockSeries& series, const RowBlockOf<float>& block) {
  for (Size i = 0; i < kRowBlock; i += kLanes<float>) {
    find_series(&series.at[i / kLanes<float>], block.family, load(block.y + i),
                load_or(block.weights, i, 1));
  }
}

// Adds the value and the size to `results`. With `kKeepsSlopes`, it turns the moves into slopes.
template <bool kKeepsSlopes>
static inline void add_remainders(const RowBlockOf<float>& block, const BlockSeries& series,
                                  float* rows, double* results) {
  // A far move is rare, so each block is searched only once for one.
  Lanes is_far{};
  for (Size i = 0; i < kRowBlock; i += kLanes<float>)
    is_far |= fabs(load(rows + i)) > static_cast<float>(NEAR_MOVE);
  const bool has_far = any_lane(is_far);
  Floats values{};
  Floats sizes{};
  for (Size i = 0; i < kRowBlock; i += kLanes<float>) {
    Remainder remainder;
    const Series* own = &series.at[i / kLanes<float>];
    find_near_remainder(&remainder, own, load(rows + i));
    if (has_far) mend_if_far(&remainder, own, block.family, load(rows + i));
    if (kKeepsSlopes && block.residuals != nullptr)
      take_second_order(&remainder, own, block.family, load(rows + i));
    values += remainder.value;
    sizes += remainder.size;
    if (kKeepsSlopes) store(rows + i, remainder.slope);
  }
  results[0] += add_lanes(values);
  results[1] += add_lanes(sizes);
}

template <int kChains>
static inline void score_of(const RowBlockOf<float>& block, const BlockSeries& series,
                            const float* points, double* results) {
  alignas(sizeof(Vector)) float rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  for (Size chain = 0; chain < kChains; ++chain)
    add_remainders<false>(block, series, rows[chain], results + 2 * chain);
}

static inline void score(const RowBlockOf<float>& block, Size count, const float* points,
                         double* results) {
  BlockSeries series;
  find_block_series(series, block);
  for (Size k = 0; k < count;) {
    const bool is_full = count - k >= kChainBatch;
    (is_full ? score_of<kChainBatch> : score_of<1>)(block, series, points + k * block.parameters(),
                                                    results + 2 * k);
    k += is_full ? kChainBatch : 1;
  }
}

template <int kChains>
static inline void gradient_of(const RowBlockOf<float>& block, const float* points,
                               double* results) {
  const Size each = block.parameters() + 2;
  BlockSeries series;
  find_block_series(series, block);
  alignas(sizeof(Vector)) float rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  for (Size chain = 0; chain < kChains; ++chain) {
    add_chain_offsets(block, chain, rows[chain]);
    add_remainders<true>(block, series, rows[chain], results + (chain + 1) * each - 2);
    write_residuals(block, chain, rows[chain]);
  }
  add_gradients<kChains>(block, rows, each, results);
}

static inline void gradient(const RowBlockOf<float>& block, int chains, const float* points,
                            double* results) {
  constexpr decltype(&gradient_of<1>) kByChains[kChainBatch] = {gradient_of<1>, gradient_of<2>,
                                                                gradient_of<3>, gradient_of<4>};
  kByChains[chains - 1](block, points, results);
}

}  // namespace in_floats
}  // namespace
}  // namespace gpubase::cpu
