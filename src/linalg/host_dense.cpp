#include "linalg/host_dense.h"

#include "exec/pieces.h"

namespace gpubase {
namespace {

// Columns of a product that one thread computes.
constexpr Size kPanel = 128;
// A factor with fewer elements than this share that are not 0 is multiplied as a sparse one.
constexpr Size kSparseShare = 16;

template <class Left>
Matrix times_in_panels(const Left& a, const Matrix& b) {
  Matrix product(a.rows(), b.cols());
  run_ranges(b.cols(), kPanel, [&](Size first, Size count) {
    product.middleCols(first, count).noalias() = a * b.middleCols(first, count);
  });
  return product;
}

}  // namespace

Matrix times(const Matrix& a, const Matrix& b) {
  if (b.cols() > kPanel && (a.array() != 0).count() < a.size() / kSparseShare) {
    return times_in_panels(Eigen::SparseMatrix<double>(a.sparseView()), b);
  }
  return times_in_panels(a, b);
}

void times_square(const double* square, Size order, bool is_transposed, const double* x,
                  double* to) {
  const Eigen::Map<const Matrix> a(square, order, order);
  const Eigen::Map<const Vector> right(x, order);
  Eigen::Map<Vector> product(to, order);
  if (is_transposed) {
    product.noalias() = a.transpose() * right;
  } else {
    product.noalias() = a * right;
  }
}

Matrix cross_product(const Matrix& a) { return times(a.transpose(), a); }

Vector solve_upper(const Matrix& upper, const Vector& values) {
  return upper.triangularView<Eigen::Upper>().solve(values);
}

std::optional<Matrix> upper_root(const Matrix& positive) {
  const Eigen::LLT<Matrix> reversed(Matrix(positive.reverse()));
  if (reversed.info() != Eigen::Success) return std::nullopt;
  return Matrix(Matrix(reversed.matrixL()).reverse());
}

std::optional<Matrix> inverse_root(const Matrix& positive) {
  const Eigen::LLT<Matrix> cholesky(positive);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  const Matrix upper = cholesky.matrixU();
  Matrix inverse = Matrix::Identity(upper.rows(), upper.cols());
  // Panels leave out most of the zeros below the diagonal.
  constexpr Eigen::Index kWidth = 16;
  for (Eigen::Index first = 0; first < upper.cols(); first += kWidth) {
    const Eigen::Index end = std::min(first + kWidth, upper.cols());
    upper.topLeftCorner(end, end).triangularView<Eigen::Upper>().solveInPlace(
        inverse.block(0, first, end, end - first));
  }
  return inverse;
}

std::optional<Matrix> upper_cholesky(const Matrix& positive) {
  const Eigen::LLT<Matrix> cholesky(Matrix(positive.transpose()));
  Matrix upper = cholesky.matrixU();
  if (cholesky.info() != Eigen::Success || upper.hasNaN()) return std::nullopt;
  return upper;
}

std::optional<Vector> solve_positive(const Matrix& positive, const Vector& values) {
  const Eigen::LLT<Matrix> cholesky(positive);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  return Vector(cholesky.solve(values));
}

}  // namespace gpubase
