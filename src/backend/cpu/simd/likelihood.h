#pragma once

#include "backend/cpu/simd/families.h"
#include "backend/cpu/simd/points.h"

namespace gpubase::cpu {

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
  alignas(sizeof(Vector)) double eta[kRowBlock];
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

struct BlockSums {
  double log_likelihood;
  double theta_score;
};

// With `kKeepsResiduals`, it turns the linear predictors into weighted residuals.
template <bool kIsLogistic, bool kKeepsResiduals>
static inline BlockSums add_terms(const RowBlock& block, const double* point, double* rows) {
  Family family = family_of<kIsLogistic>(block);
  if (family.shared_count > 0) family.theta = point[block.coefficients()];
  Vector sum{};
  Vector theta_score{};
  // Without weights, one logarithm of a product serves the block: it stays below 2^kRowBlock.
  Vector product = splat(1);
  for (Size i = 0; i < kRowBlock; i += kWidth) {
    table::Terms terms;
    table::find_terms(&terms, &family, load(rows + i), load(block.y + i));
    if (block.weights == nullptr) {
      product *= 1 + terms.tail;
    } else {
      table::weigh_terms(&terms, &family, load(block.weights + i));
    }
    sum += terms.linear;
    if (!kIsLogistic) theta_score += terms.theta_score;
    if (kKeepsResiduals) store(rows + i, terms.score);
  }
  double whole = 1;
  for (Size lane = 0; lane < kWidth; ++lane) whole *= product[lane];
  // MinGW's own logarithm is slow.
  return {add_lanes(sum) - maths::log(splat(whole))[0], add_lanes(theta_score)};
}

namespace {

// A summand of points.h.
class LogLikelihoods {
 public:
  static constexpr Size kValues = 1;

  explicit LogLikelihoods(const RowBlock& block) : block_(block) {}

  template <bool kKeepsSlopes>
  void add(const double* point, double* rows, double* results) const {
    const auto add_rows =
        table::is_logistic(block_.family) ? add_terms<true, kKeepsSlopes> : add_terms<false, true>;
    const BlockSums sums = add_rows(block_, point, rows);
    if (kKeepsSlopes && block_.family->shared_count > 0) *results++ += sums.theta_score;
    *results += sums.log_likelihood;
  }

 private:
  const RowBlock& block_;
};

}  // namespace

static inline void quantities(const Family& family, families::Quantity quantity, const double* eta,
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
