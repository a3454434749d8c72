#pragma once

#include "backend/cpu/simd/vector.h"

// The values and gradients of a block of rows at several points. A `Summand` is made for each
// block. Its add<kKeepsSlopes>(point, rows, results) takes a point's predictors, and adds to the
// derivatives by the shared parameters, if it keeps slopes, and then to kValues values. It may turn
// the predictors into the slopes by them.
namespace gpubase::cpu {

template <class Real>
static inline auto load_or(const Real* values, Size at, int otherwise) {
  return values != nullptr ? load(values + at)
                           : static_cast<Real>(otherwise) - decltype(load(values)){};
}

// Writes each chain's linear predictors.
template <int kChains, class Real>
static inline void predict_rows(const RowBlockOf<Real>& block, const Real* points,
                                Real (&eta)[kChains][kRowBlock]) {
  const Size first = block.intercept ? 1 : 0;
  const Size width = block.parameters();
  constexpr Size kRuns = 2;
  for (Size i = 0; i < kRowBlock; i += kRuns * kLanes<Real>) {
    decltype(load(points)) sums[kRuns][kChains];
#pragma GCC unroll 8
    for (Size k = 0; k < kRuns * kChains; ++k) {
      sums[k % kRuns][k / kRuns] = load_or(block.offset, i + k % kRuns * kLanes<Real>, 0) +
                                   (block.intercept ? points[k / kRuns * width] : 0);
    }
    for (Size j = 0; j < block.columns; ++j) {
      const Real* column = block.x + j * block.stride + i;
      // The processor's own prefetcher follows fewer streams than a design has columns.
      __builtin_prefetch(column + kRowBlock, 0, 2);
      if (kWidth == 8) __builtin_prefetch(column + kRowBlock + kLanes<Real>, 0, 2);
#pragma GCC unroll 8
      for (Size k = 0; k < kRuns * kChains; ++k) {
        sums[k % kRuns][k / kRuns] +=
            load(column + k % kRuns * kLanes<Real>) * points[k / kRuns * width + first + j];
      }
    }
#pragma GCC unroll 8
    for (Size k = 0; k < kRuns * kChains; ++k) {
      store(eta[k / kRuns] + i + k % kRuns * kLanes<Real>, sums[k % kRuns][k / kRuns]);
    }
  }
}

// Adds the columns' products with each chain's residuals, at every `each` results.
template <int kChains, class Real>
static inline void add_gradients(const RowBlockOf<Real>& block,
                                 const Real (&rows)[kChains][kRowBlock], Size each,
                                 double* results) {
  const Size first = block.intercept ? 1 : 0;
  for (Size j = 0; j < first + block.columns; ++j) {
    const Real* column = j < first ? nullptr : block.x + (j - first) * block.stride;
    decltype(load(column)) sums[kChains] = {};
    for (Size i = 0; i < kRowBlock; i += kLanes<Real>) {
      const auto value = load_or(column, i, 1);
#pragma GCC unroll 4
      for (int chain = 0; chain < kChains; ++chain) sums[chain] += value * load(rows[chain] + i);
    }
#pragma GCC unroll 4
    for (int chain = 0; chain < kChains; ++chain)
      results[chain * each + j] += add_lanes(sums[chain]);
  }
}

template <class Real>
static inline void add_chain_offsets(const RowBlockOf<Real>& block, Size chain, Real* rows) {
  for (Size i = 0; block.chain_offsets != nullptr && i < kRowBlock; i += kLanes<Real>)
    store(rows + i, load(rows + i) + load(block.chain_offsets + chain * block.chain_stride + i));
}

template <class Real>
static inline void write_residuals(const RowBlockOf<Real>& block, Size chain, const Real* rows) {
  if (block.residuals != nullptr)
    std::memcpy(block.residuals + chain * block.chain_stride, rows, kRowBlock * sizeof(Real));
}

template <class Summand, int kChains, class Real>
static inline void add_values_of(const RowBlockOf<Real>& block, const Summand& summand,
                                 const Real* points, double* results) {
  alignas(sizeof(Vector)) Real rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  for (Size chain = 0; chain < kChains; ++chain) {
    summand.template add<false>(points + chain * block.parameters(), rows[chain],
                                results + chain * Summand::kValues);
  }
}

template <class Summand, class Real>
static inline void values(const RowBlockOf<Real>& block, Size count, const Real* points,
                          double* results) {
  const Summand summand(block);
  for (Size k = 0; k < count;) {
    const bool is_full = count - k >= kChainBatch;
    const auto add =
        is_full ? add_values_of<Summand, kChainBatch, Real> : add_values_of<Summand, 1, Real>;
    add(block, summand, points + k * block.parameters(), results + k * Summand::kValues);
    k += is_full ? kChainBatch : 1;
  }
}

template <class Summand, int kChains, class Real>
static inline void gradient_of(const RowBlockOf<Real>& block, const Real* points, double* results) {
  const Size each = block.parameters() + Summand::kValues;
  const Summand summand(block);
  alignas(sizeof(Vector)) Real rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  for (Size chain = 0; chain < kChains; ++chain) {
    add_chain_offsets(block, chain, rows[chain]);
    summand.template add<true>(points + chain * block.parameters(), rows[chain],
                               results + chain * each + block.coefficients());
    write_residuals(block, chain, rows[chain]);
  }
  add_gradients<kChains>(block, rows, each, results);
}

template <class Summand, class Real>
static inline void gradient(const RowBlockOf<Real>& block, int chains, const Real* points,
                            double* results) {
  constexpr decltype(&gradient_of<Summand, 1, Real>) kByChains[kChainBatch] = {
      gradient_of<Summand, 1, Real>, gradient_of<Summand, 2, Real>, gradient_of<Summand, 3, Real>,
      gradient_of<Summand, 4, Real>};
  kByChains[chains - 1](block, points, results);
}

}  // namespace gpubase::cpu
