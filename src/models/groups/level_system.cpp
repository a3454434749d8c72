#include "models/groups/level_system.h"

#include <numeric>
#include <utility>

#include "exec/pieces.h"

namespace gpubase {
namespace {

constexpr Size kTaskRows = 16384;
constexpr Size kSmallCorner = 128;

}  // namespace

LevelSystem::LevelSystem(Device& cpu, Device& device, std::vector<GroupFactor> factors)
    : factors_(std::move(factors)),
      roots_(factors_),
      pairs_(find_pairs()),
      cholesky_(cpu, device, entries(), roots_.effects(),
                roots_.start_of(factors_.front().z.cols())),
      products_(pairs_.back().offset + pairs_.back().blocks() * pairs_.back().elements()) {}

bool LevelSystem::is_small() const {
  return rows() + products_.size() < kTaskRows && cholesky_.corner() < kSmallCorner;
}

std::vector<LevelSystem::Pair> LevelSystem::find_pairs() const {
  std::vector<Side> sides;
  std::vector<Pair> pairs;
  Size column = 0;
  for (const GroupFactor& factor : factors_) {
    sides.push_back({static_cast<Size>(sides.size()), column, factor.z.cols()});
    column += factor.z.cols();
    for (const Side& earlier : sides) pairs.push_back({sides.back(), earlier, 0});
  }
  run_tasks(static_cast<Size>(pairs.size()), [&](Size k) { find_blocks(pairs[k]); });
  for (std::size_t k = 1; k < pairs.size(); ++k)
    pairs[k].offset = pairs[k - 1].offset + pairs[k - 1].blocks() * pairs[k - 1].elements();
  return pairs;
}

void LevelSystem::find_blocks(Pair& pair) const {
  const GroupFactor& left = factors_[pair.left.factor];
  const GroupFactor& right = factors_[pair.right.factor];
  if (pair.is_diagonal()) {
    pair.left.levels.resize(left.levels);
    std::iota(pair.left.levels.begin(), pair.left.levels.end(), 0);
    pair.right.levels = pair.left.levels;
    pair.block_of_row = left.codes;
    return;
  }
  pair.block_of_row.resize(rows());
  const Buckets by_level = bucket_by(right.codes, right.levels);
  std::vector<SparseIndex> latest(left.levels, -1);
  for (SparseIndex level = 0; level < right.levels; ++level) {
    const Size first_block = pair.blocks();
    for (Size at = by_level.starts[level]; at < by_level.starts[level + 1]; ++at) {
      const Size row = by_level.items[at];
      SparseIndex& block = latest[left.codes[row]];
      if (block < first_block) {
        block = static_cast<SparseIndex>(pair.blocks());
        pair.left.levels.push_back(left.codes[row]);
        pair.right.levels.push_back(level);
      }
      pair.block_of_row[row] = block;
    }
  }
}

Entries LevelSystem::entries() const {
  Entries found;
  const auto add = [&](const Side& side, Size column, std::vector<SparseIndex>& places) {
    const auto start = static_cast<SparseIndex>(roots_.start_of(side.first_column + column));
    for (const SparseIndex level : side.levels) places.push_back(start + level);
  };
  for (const Pair& pair : pairs_) {
    for (Size element = 0; element < pair.elements(); ++element) {
      add(pair.left, element % pair.left.width, found.rows);
      add(pair.right, element / pair.left.width, found.columns);
    }
  }
  return found;
}

Matrix LevelSystem::level_sums(const Eigen::Ref<const Matrix>& by_row) const {
  Matrix sums = Matrix::Zero(roots_.effects(), by_row.cols());
  run_tasks(by_row.cols(), [&](Size j) {
    const double* values = by_row.col(j).data();
    double* own = sums.col(j).data();
    for (const GroupFactor& factor : factors_) {
      for (Size column = 0; column < factor.z.cols(); ++column, own += factor.levels) {
        const double* z = factor.z.col(column).data();
        for (Size row = 0; row < by_row.rows(); ++row)
          own[factor.codes[row]] += z[row] * values[row];
      }
    }
  });
  return sums;
}

Vector LevelSystem::predictors(const Vector& effects) const {
  Vector found = Vector::Zero(rows());
  run_ranges(rows(), kTaskRows, [&](Size first, Size count) {
    const double* own = effects.data();
    for (const GroupFactor& factor : factors_) {
      for (Size column = 0; column < factor.z.cols(); ++column, own += factor.levels) {
        const double* z = factor.z.col(column).data();
        for (Size row = first; row < first + count; ++row)
          found[row] += z[row] * own[factor.codes[row]];
      }
    }
  });
  return found;
}

void LevelSystem::weigh(const Vector& weights) {
  products_.setZero();
  run_tasks(static_cast<Size>(pairs_.size()), [&](Size k) {
    const Pair& pair = pairs_[k];
    for (Size element = 0; element < pair.elements(); ++element) {
      const double* left = factors_[pair.left.factor].z.col(element % pair.left.width).data();
      const double* right = factors_[pair.right.factor].z.col(element / pair.left.width).data();
      double* sums = &products_[pair.offset + element * pair.blocks()];
      for (Size row = 0; row < weights.size(); ++row)
        sums[pair.block_of_row[row]] += left[row] * right[row] * weights[row];
    }
  });
}

Matrix LevelSystem::products_times(const Matrix& effects) const {
  Matrix found = Matrix::Zero(effects.rows(), effects.cols());
  run_tasks(effects.cols(), [&](Size j) {
    const double* from = effects.col(j).data();
    double* to = found.col(j).data();
    for (const Pair& pair : pairs_) {
      for (Size element = 0; element < pair.elements(); ++element) {
        const Size left = roots_.start_of(pair.left.first_column + element % pair.left.width);
        const Size right = roots_.start_of(pair.right.first_column + element / pair.left.width);
        const double* values = &products_[pair.offset + element * pair.blocks()];
        const bool is_mirrored = !pair.is_diagonal();
        for (Size block = 0, end = pair.blocks(); block < end; ++block) {
          const Size a = left + pair.left.levels[block];
          const Size b = right + pair.right.levels[block];
          to[a] += values[block] * from[b];
          if (is_mirrored) to[b] += values[block] * from[a];
        }
      }
    }
  });
  return found;
}

Vector LevelSystem::product_diagonal() const {
  Vector diagonal(roots_.effects());
  for (const Pair& pair : pairs_) {
    for (Size k = 0; pair.is_diagonal() && k < pair.left.width; ++k) {
      diagonal.segment(roots_.start_of(pair.left.first_column + k), pair.blocks()) =
          pair.in(products_).col(k * (pair.left.width + 1));
    }
  }
  return diagonal;
}

Matrix LevelSystem::transform(const Pair& pair, const Eigen::Ref<const Matrix>& blocks,
                              const Matrix& square, bool is_left) {
  const Side& side = is_left ? pair.left : pair.right;
  const Size stride = is_left ? 1 : pair.left.width;
  Matrix found = Matrix::Zero(blocks.rows(), blocks.cols());
  for (Size element = 0; element < pair.elements(); ++element) {
    const Size own = element / stride % side.width;
    for (Size k = 0; k < side.width; ++k) {
      const double share = square(side.first_column + k, side.first_column + own);
      if (share != 0) found.col(element) += share * blocks.col(element + (k - own) * stride);
    }
  }
  return found;
}

bool LevelSystem::factorise() {
  Vector values(products_.size());
  const Matrix& root = roots_.square();
  run_tasks(static_cast<Size>(pairs_.size()), [&](Size k) {
    const Pair& pair = pairs_[k];
    Eigen::Map<Matrix> own(&values[pair.offset], pair.blocks(), pair.elements());
    own = transform(pair, transform(pair, pair.in(products_), root, true), root, false);
    for (Size j = 0; pair.is_diagonal() && j < pair.left.width; ++j)
      own.col(j * (pair.left.width + 1)).array() += 1;
  });
  return cholesky_.factorise(values);
}

// The sums of the diagonal blocks of A Lambda H^-1.
Matrix LevelSystem::determinant_slopes() const {
  const Matrix& root = roots_.square();
  Matrix slopes = Matrix::Zero(root.rows(), root.cols());
  for (const Pair& pair : pairs_) {
    for (const bool is_left : {true, false}) {
      if (!is_left && pair.is_diagonal()) continue;
      const Side& side = is_left ? pair.left : pair.right;
      const Size stride = is_left ? 1 : pair.left.width;
      const Matrix half = transform(pair, pair.in(products_), root, !is_left);
      for (Size element = 0; element < pair.elements(); ++element) {
        const Size own = element / stride % side.width;
        for (Size k = 0; k < side.width; ++k) {
          slopes(side.first_column + own, side.first_column + k) +=
              half.col(element).dot(pair.in(inverse_).col(element + (k - own) * stride));
        }
      }
    }
  }
  return slopes;
}

Matrix LevelSystem::covariances_of(const Pair& pair) const {
  const Matrix turned = roots_.square().transpose();
  return transform(pair, transform(pair, pair.in(inverse_), turned, true), turned, false);
}

Vector LevelSystem::row_variances() const {
  Vector variances = Vector::Zero(rows());
  for (const Pair& pair : pairs_) {
    const Matrix covariances = covariances_of(pair) * (pair.is_diagonal() ? 1 : 2);
    run_ranges(rows(), kTaskRows, [&](Size first, Size count) {
      for (Size element = 0; element < pair.elements(); ++element) {
        const double* left = factors_[pair.left.factor].z.col(element % pair.left.width).data();
        const double* right = factors_[pair.right.factor].z.col(element / pair.left.width).data();
        for (Size row = first; row < first + count; ++row)
          variances[row] += left[row] * right[row] * covariances(pair.block_of_row[row], element);
      }
    });
  }
  return variances;
}

std::vector<Matrix> LevelSystem::level_covariances() const {
  std::vector<Matrix> found;
  for (const Pair& pair : pairs_) {
    if (pair.is_diagonal()) found.push_back(covariances_of(pair));
  }
  return found;
}

}  // namespace gpubase
