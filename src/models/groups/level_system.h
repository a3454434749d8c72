#pragma once

#include <vector>

#include "linalg/sparse_cholesky.h"
#include "models/groups/covariance_roots.h"

namespace gpubase {

// The penalised least squares of group terms: A = Z' W Z, and H = Lambda' A Lambda + I.
class LevelSystem {
 public:
  // The first factor has the most effects. The CPU stands in for the `device` if the rows are few,
  // or too many for its memory with so many `predictors`.
  LevelSystem(Device& cpu, Device& device, const std::vector<GroupFactor>& factors,
              Size predictors);

  CovarianceRoots& roots() { return roots_; }
  [[nodiscard]] const CovarianceRoots& roots() const { return roots_; }
  [[nodiscard]] const SparseCholesky& factor() const { return cholesky_; }
  [[nodiscard]] const LevelRows& design() const { return design_; }
  // Whether its work is over before another thread would wake.
  [[nodiscard]] bool is_small() const;

  // Forms A.
  void weigh(const Array& weights);
  [[nodiscard]] Matrix products_times(const Matrix& effects) const;
  [[nodiscard]] Vector product_diagonal() const;

  // Returns whether H is positive definite.
  bool factorise();
  // The members below need this.
  void invert() { cholesky_.invert(inverse_); }
  // Half the derivative of H's log-determinant by Lambda, as a square.
  [[nodiscard]] Matrix determinant_slopes() const;
  // The diagonal of Z Lambda H^-1 Lambda' Z'.
  [[nodiscard]] Array row_variances() const;
  // For each factor, levels by pairs of columns: the diagonal blocks of Lambda H^-1 Lambda'.
  [[nodiscard]] std::vector<Matrix> level_covariances() const;

 private:
  struct Side {
    Size factor;
    Size first_column;
    Size width;
    // That of each block.
    std::vector<SparseIndex> levels{};
  };

  // A block of A for each two levels of two factors that share a row. The values are a matrix of
  // the blocks by their elements, from `offset` on among those of all the pairs.
  struct Pair {
    Side left;
    Side right;
    Size offset;
    RowGroups of_rows{};

    [[nodiscard]] Size blocks() const { return static_cast<Size>(left.levels.size()); }
    [[nodiscard]] Size elements() const { return left.width * right.width; }
    [[nodiscard]] bool is_diagonal() const { return left.factor == right.factor; }
    [[nodiscard]] Eigen::Map<const Matrix> in(const Vector& all) const {
      return {all.data() + offset, blocks(), elements()};
    }
  };

  [[nodiscard]] std::vector<Pair> find_pairs(const std::vector<GroupFactor>& factors) const;
  static std::vector<SparseIndex> find_blocks(const GroupFactor& left, const GroupFactor& right,
                                              Pair& pair);
  [[nodiscard]] Entries entries() const;
  [[nodiscard]] std::vector<Expr> columns_of(const Pair& pair, Size element) const;
  // Each block B becomes M' B, or else B M, where M is the side's part of `square`.
  static Matrix transform(const Pair& pair, const Eigen::Ref<const Matrix>& blocks,
                          const Matrix& square, bool is_left);
  [[nodiscard]] Matrix covariances_of(const Pair& pair) const;

  LevelRows design_;
  CovarianceRoots roots_;
  std::vector<Pair> pairs_;
  SparseCholesky cholesky_;
  Vector products_;
  Vector inverse_;
};

}  // namespace gpubase
