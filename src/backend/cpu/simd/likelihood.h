#pragma once

#include "backend/cpu/simd/vector.h"

namespace gpubase::cpu {

namespace {

// The terms of rows with weight 1, as in inst/kernels/models/rows.cl.
struct LogitTerms {
  Vector tail;    // exp(-|eta|)
  Vector linear;  // the log-likelihood is linear - log1p(tail)
  Vector residual;
  Vector curvature;
};

}  // namespace

static inline LogitTerms logit_terms(Vector eta, Vector y) {
  constexpr double kLargestPredictor = 230;
  const Vector size = eta < 0 ? -eta : eta;
  const Vector tail = exp_of_moderate(size < kLargestPredictor ? -size : splat(-kLargestPredictor));
  const Vector likelier = 1 / (1 + tail);
  const Vector rarer = tail * likelier;
  const Vector miss = eta > 0 ? y - 1 : y;
  return {tail, miss * eta, miss + (eta > 0 ? rarer : -rarer), rarer * likelier};
}

static inline Vector load_or(const double* values, Size at, double otherwise) {
  return values != nullptr ? load(values + at) : splat(otherwise);
}

static inline double weigh(const RowBlock& block, const Standardisation& point, double* weighted) {
  const Size first = block.intercept ? 1 : 0;
  const Size width = first + block.columns;
  double eta[kRowBlock];
  double root[kRowBlock];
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

  Vector log_likelihood{};
  for (Size i = 0; i < kRowBlock; i += kWidth) {
    const Vector y = load(block.y + i);
    const Vector weight = load_or(block.weights, i, 1);
    LogitTerms terms = logit_terms(load(eta + i), y);
    log_likelihood += weight * (terms.linear - log1p_of_fraction(terms.tail));
    if (point.from_response) {
      const Vector guess = (y + 0.5) / 2;
      // log((1 + 2y) / (3 - 2y)), in factors between 1 and 2.
      const Vector logit = log1p_of_fraction(y / (1 + y)) + log1p_of_fraction(y) -
                           log1p_of_fraction((1 - y) / (2 - y)) - log1p_of_fraction(1 - y);
      terms.curvature = guess * (1 - guess);
      terms.residual = y - guess + terms.curvature * (logit - load(eta + i));
    }
    Vector roots = weight * terms.curvature;
    for (Size lane = 0; lane < kWidth; ++lane) roots[lane] = __builtin_sqrt(roots[lane]);
    store(root + i, roots);
    store(weighted + width * kRowBlock + i, roots > 0 ? weight * terms.residual / roots : Vector{});
  }

  for (double* column = weighted; column < weighted + width * kRowBlock; column += kRowBlock) {
    for (Size i = 0; i < kRowBlock; i += kWidth)
      store(column + i, load(column + i) * load(root + i));
  }
  return add_lanes(log_likelihood);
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
template <int kChains>
static inline void predict_rows(const RowBlock& block, const double* points,
                                double (&eta)[kChains][kRowBlock]) {
  const Size first = block.intercept ? 1 : 0;
  const Size width = first + block.columns;
  constexpr Size kRuns = 2;
  for (Size i = 0; i < kRowBlock; i += kRuns * kWidth) {
    Vector sums[kRuns][kChains];
#pragma GCC unroll 8
    for (Size k = 0; k < kRuns * kChains; ++k) {
      sums[k % kRuns][k / kRuns] = load_or(block.offset, i + k % kRuns * kWidth, 0) +
                                   (block.intercept ? points[k / kRuns * width] : 0);
    }
    for (Size j = 0; j < block.columns; ++j) {
      const double* column = block.x + j * block.stride + i;
      // The processor's own prefetcher follows fewer streams than a design has columns.
      __builtin_prefetch(column + kRowBlock, 0, 2);
      if (kWidth == 8) __builtin_prefetch(column + kRowBlock + kWidth, 0, 2);
#pragma GCC unroll 8
      for (Size k = 0; k < kRuns * kChains; ++k) {
        sums[k % kRuns][k / kRuns] +=
            load(column + k % kRuns * kWidth) * points[k / kRuns * width + first + j];
      }
    }
#pragma GCC unroll 8
    for (Size k = 0; k < kRuns * kChains; ++k) {
      store(eta[k / kRuns] + i + k % kRuns * kWidth, sums[k % kRuns][k / kRuns]);
    }
  }
}

// Turns linear predictors into weighted residuals, and returns the log-likelihood.
static inline double residualise(const RowBlock& block, double* rows) {
  Vector sum{};
  // Without weights, one logarithm of a product serves the block: it stays below 2^kRowBlock.
  Vector product = splat(1);
  for (Size i = 0; i < kRowBlock; i += kWidth) {
    const LogitTerms terms = logit_terms(load(rows + i), load(block.y + i));
    if (block.weights == nullptr) {
      sum += terms.linear;
      product *= 1 + terms.tail;
      store(rows + i, terms.residual);
    } else {
      const Vector weight = load(block.weights + i);
      sum += weight * (terms.linear - log1p_of_fraction(terms.tail));
      store(rows + i, weight * terms.residual);
    }
  }
  double whole = 1;
  for (Size lane = 0; lane < kWidth; ++lane) whole *= product[lane];
  return add_lanes(sum) - __builtin_log(whole);
}

template <int kChains>
static inline void gradient_of(const RowBlock& block, const double* points, double* results) {
  const Size first = block.intercept ? 1 : 0;
  const Size width = first + block.columns;
  double rows[kChains][kRowBlock];
  predict_rows<kChains>(block, points, rows);
  for (int chain = 0; chain < kChains; ++chain) {
    results[chain * (width + 1) + width] += residualise(block, rows[chain]);
  }
  for (Size j = 0; j < width; ++j) {
    const double* column = j < first ? nullptr : block.x + (j - first) * block.stride;
    Vector sums[kChains] = {};
    for (Size i = 0; i < kRowBlock; i += kWidth) {
      const Vector value = load_or(column, i, 1);
#pragma GCC unroll 4
      for (int chain = 0; chain < kChains; ++chain) sums[chain] += value * load(rows[chain] + i);
    }
#pragma GCC unroll 4
    for (int chain = 0; chain < kChains; ++chain) {
      results[chain * (width + 1) + j] += add_lanes(sums[chain]);
    }
  }
}

static inline void gradient(const RowBlock& block, int chains, const double* points,
                            double* results) {
  constexpr decltype(&gradient_of<1>) kByChains[kChainBatch] = {gradient_of<1>, gradient_of<2>,
                                                                gradient_of<3>, gradient_of<4>};
  kByChains[chains - 1](block, points, results);
}

}  // namespace gpubase::cpu
