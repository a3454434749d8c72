#include "models/groups/level_system.h"

#include <numeric>
#include <utility>

#include "exec/pieces.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

constexpr Size kTaskRows = 16384;
constexpr Size kSmallCorner = 128;

// Of doubles, that a likelihood holds beside its design.
constexpr Size kWorkingVectors = 20;

Device& device_for_rows(Device& cpu, Device& device, const std::vector<GroupFactor>& factors,
                        Size predictors) {
  const Size column_bytes = factors.front().rows * size_of(DType::kDouble);
  const auto count = static_cast<Size>(factors.size());
  Size vectors = kWorkingVectors + 3 * predictors + count * count;
  for (const GroupFactor& factor : factors) vectors += factor.width();
  // The other half is for the factor.
  const bool fits = 2 * vectors * column_bytes <= device.pool().capacity() &&
                    (predictors + 1) * column_bytes <= device.pool().largest_block();
  return fits && factors.front().rows >= kTaskRows ? device : cpu;
}

}  // namespace

LevelSystem::LevelSystem(Device& cpu, Device& device, const std::vector<GroupFactor>& factors,
                         Size predictors)
    : design_(device_for_rows(cpu, device, factors, predictors), factors),
      roots_(factors),
      pairs_(find_pairs(factors)),
      cholesky_(cpu, device, entries(), roots_.effects(), roots_.start_of(factors.front().width()),
                cpu.pool().capacity()),
      products_(pairs_.back().offset + pairs_.back().blocks() * pairs_.back().elements()) {}

bool LevelSystem::is_small() const {
  return design_.rows() + products_.size() < kTaskRows && cholesky_.corner() < kSmallCorner;
}

std::vector<LevelSystem::Pair> LevelSystem::find_pairs(
    const std::vector<GroupFactor>& factors) const {
  std::vector<Side> sides;
  std::vector<Pair> pairs;
  Size column = 0;
  for (const GroupFactor& factor : factors) {
    sides.push_back({static_cast<Size>(sides.size()), column, factor.width()});
    column += factor.width();
    for (const Side& earlier : sides) pairs.push_back({sides.back(), earlier, 0});
  }
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    Pair& pair = pairs[k];
    host().poll_interrupt();
    const std::vector<SparseIndex> blocks =
        find_blocks(factors[pair.left.factor], factors[pair.right.factor], pair);
    if (k > 0) pair.offset = pairs[k - 1].offset + pairs[k - 1].blocks() * pairs[k - 1].elements();
    pair.of_rows = pair.is_diagonal()
                       ? design_.levels(pair.left.factor)
                       : RowGroups(design_.device(), blocks.data(), design_.rows(), pair.blocks());
  }
  return pairs;
}

// Gives each row's block, unless that is its level.
std::vector<SparseIndex> LevelSystem::find_blocks(const GroupFactor& left, const GroupFactor& right,
                                                  Pair& pair) {
  if (pair.is_diagonal()) {
    pair.left.levels.resize(left.levels);
    std::iota(pair.left.levels.begin(), pair.left.levels.end(), 0);
    pair.right.levels = pair.left.levels;
    return {};
  }
  std::vector<SparseIndex> block_of_row(left.rows);
  const Buckets by_level = bucket_by(right.codes, right.rows, right.levels);
  std::vector<SparseIndex> latest(left.levels, -1);
  pair.left.levels.reserve(std::min(left.rows, left.levels * right.levels));
  pair.right.levels.reserve(pair.left.levels.capacity());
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
      block_of_row[row] = block;
    }
  }
  return block_of_row;
}

Entries LevelSystem::entries() const {
  Entries found;
  found.rows.reserve(pairs_.back().offset + pairs_.back().blocks() * pairs_.back().elements());
  found.columns.reserve(found.rows.capacity());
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

std::vector<Expr> LevelSystem::columns_of(const Pair& pair, Size element) const {
  return {design_.column(pair.left.first_column + element % pair.left.width),
          design_.column(pair.right.first_column + element / pair.left.width)};
}

void LevelSystem::weigh(const Array& weights) {
  for (const Pair& pair : pairs_) {
    for (Size element = 0; element < pair.elements(); ++element) {
      products_.segment(pair.offset + element * pair.blocks(), pair.blocks()) =
          pair.of_rows.sums(weights, columns_of(pair, element));
    }
  }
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
  if (side.width == 1) return square(side.first_column, side.first_column) * blocks;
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

Array LevelSystem::row_variances() const {
  VectorSum sum(design_.device());
  for (const Pair& pair : pairs_) {
    const Array covariances = upload_matrix(design_.device(), covariances_of(pair));
    for (Size element = 0; element < pair.elements(); ++element) {
      const std::vector<Expr> z = columns_of(pair, element);
      sum.add((pair.is_diagonal() ? 1 : 2) * z[0] * z[1] *
              pair.of_rows.of_rows(covariances, element * pair.blocks()));
    }
  }
  return store(design_.device(), sum.total());
}

std::vector<Matrix> LevelSystem::level_covariances() const {
  std::vector<Matrix> found;
  for (const Pair& pair : pairs_) {
    if (pair.is_diagonal()) found.push_back(covariances_of(pair));
  }
  return found;
}

}  // namespace gpubase
