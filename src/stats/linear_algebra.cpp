#include "stats/linear_algebra.h"

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

namespace gpubase {
namespace {

// The rounding of a cross-product grows by a column's variance inflation factor.
constexpr double kMostInflation = 1e7;
// Squared distances from the earlier columns, relative to a column's squared length. Below the
// first the distance is mostly rounding; above the second it is right even after poor columns.
constexpr double kUnresolved = 1e-10;
constexpr double kTrusted = 1e-4;

}  // namespace

Matrix times(const Matrix& a, const Matrix& b) { return a * b; }

Matrix cross_product(const Matrix& a) { return times(a.transpose(), a); }

Vector solve_upper(const Matrix& upper, const Vector& values) {
  return upper.triangularView<Eigen::Upper>().solve(values);
}

std::optional<Matrix> upper_root(const Matrix& positive) {
  const Eigen::LLT<Matrix> reversed(Matrix(positive.reverse()));
  if (reversed.info() != Eigen::Success) return std::nullopt;
  return Matrix(Matrix(reversed.matrixL()).reverse());
}

std::optional<Matrix> whitener(const Matrix& gram) {
  if (gram.size() == 0) return gram;
  const Eigen::LLT<Matrix> cholesky(gram);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  Matrix inverse = Matrix::Identity(gram.rows(), gram.cols());
  cholesky.matrixU().solveInPlace(inverse);
  const Vector inflation = inverse.rowwise().squaredNorm().cwiseProduct(gram.diagonal());
  if (!(inflation.array() <= kMostInflation).all()) return std::nullopt;
  return inverse;
}

Orthogonalisation orthogonalise(const Matrix& gram, const Vector& thresholds) {
  const Size size = gram.rows();
  Orthogonalisation result{Matrix::Identity(size, size), {}};
  // The new columns that are accurate enough to project on.
  Matrix axes(size, size);
  Size found = 0;
  for (Size j = 0; j < size; ++j) {
    const double length = gram(j, j);
    const Vector along = axes.leftCols(found).transpose() * gram.col(j);
    const double distance = length - along.squaredNorm();
    if (std::sqrt(std::max(distance, kTrusted * length)) <= thresholds[j]) {
      result.dependent.push_back(j);
      continue;
    }
    Vector column = -(axes.leftCols(found) * along);
    column[j] = 1;
    result.rotation.col(j) = column / std::sqrt(std::max(distance, kUnresolved * length));
    if (distance >= kUnresolved * length) axes.col(found++) = result.rotation.col(j);
  }
  return result;
}

}  // namespace gpubase
