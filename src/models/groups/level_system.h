#pragma once

#include <vector>

#include "linalg/sparse_cholesky.h"
#include "models/groups/covariance_roots.h"

namespace gpubase {

// The penalised least squares of group terms: A = Z' W Z, and H = Lambda' A Lambda + I.
class LevelSystem {
 public:
  // The first factor has the most effects.
  LevelSystem(Device& cpu, Device& device, std::vector<GroupFactor> factors);

  CovarianceRoots& roots() { return roots_; }
  [[nodiscard]] const CovarianceRoots& roots() const { return roots_; }
  [[nodiscard]] const SparseCholesky& factor() const { return cholesky_; }
  [[nodiscard]] const GroupFactor& first_factor() const { return factors_.front(); }
  // Whether its work is over before another thread would wake.
  [[nodiscard]] bool is_small() const;

  // Z' and Z times these.
  [[nodiscard]] Matrix level_sums(const Eigen::Ref<const Matrix>& by_row) const;
  [[nodiscard]] Vector predictors(const Vector& effects) const;

  // Forms A.
  void weigh(const Vector& weights);
  [[nodiscard]] Matrix products_times(const Matrix& effects) const;
  [[nodiscard]] Vector product_diagonal() const;

  // Returns whether H is positive definite.
  bool factorise();
  // The members below need this.
  void invert() { inverse_ = cholesky_.selected_inverse(); }
  // Half the derivative of H's log-determinant by Lambda, as a square.
  [[nodiscard]] Matrix determinant_slopes() const;
  // The diagonal of Z Lambda H^-1 Lambda' Z'.
  [[nodiscard]] Vector row_variances() const;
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
    std::vector<SparseIndex> block_of_row{};

    [[nodiscard]] Size blocks() const { return static_cast<Size>(left.levels.size()); }
    [[nodiscard]] Size elements() const { return left.width * right.width; }
    [[nodiscard]] bool is_diagonal() const { return left.factor == right.factor; }
    [[nodiscard]] Eigen::Map<const Matrix> in(const Vector& all) const {
      return {all.data() + offset, blocks(), elements()};
    }
  };

  [[nodiscard]] std::vector<Pair> find_pairs() const;
  void find_blocks(Pair& pair) const;
  [[nodiscard]] Entries entries() const;
  [[nodiscard]] Size rows() const { return factors_.front().z.rows(); }
  // Each block B becomes M' B, or else B M, where M is the side's part of `square`.
  static Matrix transform(const Pair& pair, const Eigen::Ref<const Matrix>& blocks,
                          const Matrix& square, bool is_left);
  [[nodiscard]] Matrix covariances_of(const Pair& pair) const;

  std::vector<GroupFactor> factors_;
  CovarianceRoots roots_;
  std::vector<Pair> pairs_;
  SparseCholesky cholesky_;
  Vector products_;
  Vector inverse_;
};

}  // namespace gpubase
