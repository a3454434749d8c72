#pragma once

#include "backend/cpu/simd/families.h"

namespace gpubase::cpu {

template <class Real>
static inline auto load_or(const Real* values, Size at, int otherwise) {
  return values != nullptr ? load(values + at)
                           : static_cast<Real>(otherwise) - decltype(load(values)){};
}

static inline Vector load_some(const double* from, Size lanes) {
  if (lanes == kWidth) return load(from);
  Vector some{};
  std::memcpy(&some, from, lanes * sizeof(double));
  return some;
}

// The logit gets loops of its own, without the choices of the table.
template <bool kIsLogistic>
static inline Family family_of(const RowBlock& block) {
  return kIsLogistic ? kLogistic : *block.family;
}

// Turns linear predictors into the rows' roots, and returns the log-likelihood.
template <bool kIsLogistic>
static inline double find_roots(const RowBlock& block, bool from_response, double* rows,
                                double* extra) {
  const Family family = family_of<kIsLogistic>(block);
  Vector log_likelihood{};
  for (Size i = 0; i < kRowBlock; i += kWidth) {
    table::NewtonRow row;
    table::newton_row(&row, &family, load(rows + i), load(block.y + i),
                      load_or(block.weights, i, 1), from_response ? 1 : 0);
    log_likelihood += row.log_likelihood;
    store(rows + i, row.root);
    store(extra + i, row.extra);
  }
  return add_lanes(log_likelihood);
}

static inline double weigh(const RowBlock& block, const Standardisation& point, double* weighted) {
  const Size first = block.intercept ? 1 : 0;
  const Size width = first + block.columns;
  double eta[kRowBlock];
  for (Size i = 0; i < kRowBlock; i += kWidth) store(eta + i, load_or(block.offset, i, 0));
  for (Size j = 0; j < width; ++j) {
    const double* column = j < first ? nullptr : block.x + (j - first) * block.stride;
    const double scale = point.scale[j];
    const double shift = point.shift[j];
    const double coefficient = point.coefficients[j];
    for (Size i = 0; i < kRowBlock; i += kWidth) {
      const Vector value = load_or(column, i, 1) * scale + shift;
      store(weighted + j * kRowBlock + i, value);
      store(eta + i, load(eta + i) + value * coefficient);
    }
  }

  const auto find = table::is_logistic(block.family) ? find_roots<true> : find_roots<false>;
  const double log_likelihood = find(block, point.from_response, eta, weighted + width * kRowBlock);
  const double* root = eta;
  for (double* column = weighted; column < weighted + width * kRowBlock; column += kRowBlock) {
    for (Size i = 0; i < kRowBlock; i += kWidth)
      store(column + i, load(column + i) * load(root + i));
  }
  return log_likelihood;
}

static inline void cross(const double* weighted, Size width, double* product) {
  // AVX-512 has 32 registers; the other sets have 16, which hold half as many sums.
  constexpr Size kAcross = kWidth == 8 ? kColumnGroup : kColumnGroup / 2;
  for (Size column = 0; column < width; column += kAcross) {
    for (Size row = column / kColumnGroup * kColumnGroup; row < width; row += kColumnGroup) {
      Vector sums[kAcross][kColumnGroup] = {};
      for (Size i = 0; i < kRowBlock; i += kWidth) {
#pragma GCC unroll 4
        for (Size a = 0; a < kAcross; ++a) {
          const Vector left = load(weighted + (column + a) * kRowBlock + i);
#pragma GCC unroll 4
          for (Size b = 0; b < kColumnGroup; ++b) {
            sums[a][b] += left * load(weighted + (row + b) * kRowBlock + i);
          }
        }
      }
#pragma GCC unroll 4
      for (Size a = 0; a < kAcross; ++a) {
#pragma GCC unroll 4
        for (Size b = 0; b < kColumnGroup; ++b) {
          product[(column + a) * width + row + b] += add_lanes(sums[a][b]);
        }
      }
    }
  }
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

struct BlockSums {
  double log_likelihood;
  double theta_score;
};

// With `kKeepsResiduals`, it turns the linear predictors into weighted residuals.
template <bool kIsLogistic, bool kKeepsResiduals>
static inline BlockSums add_terms(const RowBlock& block, const double* point, double* rows) {
  Family family = family_of<kIsLogistic>(block);
  if (block.varies_theta) family.theta = point[block.parameters() - 1];
  Vector sum{};
  Vector theta_score{};
  // Without weights, one logarithm of a product serves the block: it stays below 2^kRowBlock.
  Vector product = splat(1);
  for (Size i = 0; i < kRowBlock; i += kWidth) {
    table::Terms terms;
    table::find_terms(&terms, &family, load(rows + i), load(block.y + i));
    if (block.weights == nullptr) {
      sum += terms.linear;
      product *= 1 + terms.tail;
    } else {
      const Vector weight = load(block.weights + i);
      sum += weight > 0 ? weight * table::log_likelihood_of(&terms, &family) : Vector{};
      terms.score = weight > 0 ? weight * terms.score : Vector{};
      terms.theta_score = weight > 0 ? weight * terms.theta_score : Vector{};
    }
    if (!kIsLogistic) theta_score += terms.theta_score;
    if (kKeepsResiduals) store(rows + i, terms.score);
  }
  double whole = 1;
  for (Size lane = 0; lane < kWidth; ++lane) whole *= product[lane];
  // MinGW's own logarithm is slow.
  return {add_lanes(sum) - maths::log(splat(whole))[0], add_lanes(theta_score)};
}

template <int kChains>
static inline void score_of(const RowBlock& block, const double* points, double* results) {
  alignas(sizeof(Vector)) double rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  const auto add =
      table::is_logistic(block.family) ? add_terms<true, false> : add_terms<false, true>;
  for (int chain = 0; chain < kChains; ++chain) {
    results[chain] += add(block, points + chain * block.parameters(), rows[chain]).log_likelihood;
  }
}

static inline void score(const RowBlock& block, Size count, const double* points, double* results) {
  for (Size k = 0; k < count;) {
    const bool is_full = count - k >= kChainBatch;
    (is_full ? score_of<kChainBatch> : score_of<1>)(block, points + k * block.parameters(),
                                                    results + k);
    k += is_full ? kChainBatch : 1;
  }
}

template <int kChains>
static inline void gradient_of(const RowBlock& block, const double* points, double* results) {
  const Size width = block.parameters();
  alignas(sizeof(Vector)) double rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  const auto add =
      table::is_logistic(block.family) ? add_terms<true, true> : add_terms<false, true>;
  for (int chain = 0; chain < kChains; ++chain) {
    add_chain_offsets(block, chain, rows[chain]);
    const BlockSums sums = add(block, points + chain * width, rows[chain]);
    write_residuals(block, chain, rows[chain]);
    double* end = results + chain * (width + 1) + width;
    end[0] += sums.log_likelihood;
    if (block.varies_theta) end[-1] += sums.theta_score;
  }
  add_gradients<kChains>(block, rows, width + 1, results);
}

static inline void gradient(const RowBlock& block, int chains, const double* points,
                            double* results) {
  constexpr decltype(&gradient_of<1>) kByChains[kChainBatch] = {gradient_of<1>, gradient_of<2>,
                                                                gradient_of<3>, gradient_of<4>};
  kByChains[chains - 1](block, points, results);
}

static inline void quantities(const Family& family, int quantity, const double* eta,
                              const double* y, Size count, double* result) {
  for (Size i = 0; i < count; i += kWidth) {
    const Size lanes = std::min(kWidth, count - i);
    const Vector found =
        table::row_quantity(&family, quantity, load_some(eta + i, lanes), load_some(y + i, lanes));
    if (lanes == kWidth) {
      store(result + i, found);
    } else {
      std::memcpy(result + i, &found, lanes * sizeof(double));
    }
  }
}

}  // namespace gpubase::cpu
