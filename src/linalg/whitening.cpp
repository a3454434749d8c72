#include "linalg/whitening.h"

#include <algorithm>
#include <cmath>

#include "exec/host_memory.h"
#include "linalg/factorise.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// The rounding of a cross-product grows by a column's variance inflation factor.
constexpr double kMostInflation = 1e7;
// Squared distances from the earlier columns, relative to a column's squared length. Below the
// first the distance is mostly rounding; above the second it is right even after poor columns.
constexpr double kUnresolved = 1e-10;
constexpr double kTrusted = 1e-4;
// A column that adds less to all inflation factors together can stay. It must be below 1 /
// kTrusted.
constexpr double kSparedInflation = 1e3;
// The host is done with a smaller matrix before a device has it.
constexpr Size kLeastDeviceOrder = 192;
// The inverse is found in so many panels, which saves a device's memory and two thirds of the work.
constexpr Size kInversePanels = 8;

Array upload(Device& device, const Matrix& matrix) {
  return store(device, host_vector(matrix.data(), kDouble, matrix.size()));
}

std::optional<Matrix> inverse_root_on(Device& device, const Matrix& positive) {
  const Size order = positive.rows();
  const Array lower = upload(device, positive);
  if (factorise_cholesky(lower, order) != 0) return std::nullopt;
  const MatrixView upper = MatrixView::dense(*lower.buffer, order, order).transpose();
  Matrix inverse(order, order);
  prepare_pages(inverse.data(), inverse.size() * size_of(kDouble));
  const Size width = ceil_div(order, kInversePanels);
  const Array panel = allocate_array(device, kDouble, order * width);
  for (Size first = 0; first < order; first += width) {
    const Size count = std::min(width, order - first);
    const Size end = first + count;
    const Expr row = counter(order * count, {1, order});
    const Expr column =
        counter(order * count, {order, 0}) + scalar(static_cast<double>(first), DType::kIndex);
    device.arrays().evaluate(
        cast(operation("==", {cast(row, kDouble), cast(column, kDouble)}), kDouble), *panel.buffer);
    solve_triangular(device, kDouble, {upper.block(0, 0, end, end), false},
                     MatrixView::dense(*panel.buffer, order, count).middle_rows(0, end));
    device.download(&inverse(0, first), kDouble, *panel.buffer, kDouble, 0, order * count);
  }
  return inverse;
}

// Gram-Schmidt by halves, so that nearly all the work is in products.
class Orthogonaliser {
 public:
  Orthogonaliser(const Matrix& gram, const Vector& thresholds, Device* device)
      : lengths_(gram.diagonal()), thresholds_(thresholds), device_(device), is_axis_(gram.rows()) {
    result_.rotation = Matrix::Identity(gram.rows(), gram.rows());
    if (gram.size() > 0) run(gram, 0);
  }

  Orthogonalisation take() { return std::move(result_); }

 private:
  // `gram` is of the columns from `first` on, less their projections on the axes before those.
  void run(const Matrix& gram, Size first) {
    if (gram.rows() == 1) return normalise(first, gram(0, 0));
    if (gram.rows() >= kLeastDeviceOrder) host().poll_interrupt();
    const Size early = gram.rows() / 2;
    const Size late = gram.rows() - early;
    Matrix& rotation = result_.rotation;
    run(gram.topLeftCorner(early, early), first);
    const Matrix axes =
        rotation.block(first, first, early, early) * is_axis_.segment(first, early).asDiagonal();
    const Matrix along = product(axes.transpose(), gram.topRightCorner(early, late));
    run(gram.bottomRightCorner(late, late) - product(along.transpose(), along), first + early);
    rotation.block(first, first + early, early, late) =
        -product(axes, product(along, rotation.block(first + early, first + early, late, late)));
  }

  // Only a new column that is accurate enough to project on is an axis.
  void normalise(Size j, double distance) {
    const double length = lengths_[j];
    const bool is_dependent = std::sqrt(std::max(distance, kTrusted * length)) <= thresholds_[j];
    is_axis_[j] = !is_dependent && distance >= kUnresolved * length ? 1 : 0;
    if (is_dependent) return result_.dependent.push_back(j);
    result_.rotation(j, j) = 1 / std::sqrt(std::max(distance, kUnresolved * length));
  }

  [[nodiscard]] Matrix product(const Matrix& a, const Matrix& b) const {
    if (device_ == nullptr || a.rows() < kLeastDeviceOrder) return times(a, b);
    const Array left = upload(*device_, a);
    const Array right = upload(*device_, b);
    const Array both = allocate_array(*device_, kDouble, a.rows() * b.cols());
    device_->linalg().multiply(kDouble, MatrixView::dense(*left.buffer, a.rows(), a.cols()),
                               MatrixView::dense(*right.buffer, b.rows(), b.cols()), *both.buffer);
    Matrix result(a.rows(), b.cols());
    device_->download(result.data(), kDouble, *both.buffer, kDouble, 0, both.length);
    return result;
  }

  Vector lengths_;
  const Vector& thresholds_;
  Device* device_;
  Vector is_axis_;
  Orthogonalisation result_;
};

}  // namespace

std::optional<Matrix> whitener(const Matrix& gram, Device* device) {
  if (gram.size() == 0) return gram;
  std::optional<Matrix> inverse = device != nullptr && gram.rows() >= kLeastDeviceOrder
                                      ? inverse_root_on(*device, gram)
                                      : inverse_root(gram);
  if (!inverse) return std::nullopt;
  Vector variances = Vector::Zero(gram.rows());
  for (Size j = 0; j < gram.cols(); ++j) {
    variances.head(j + 1) += inverse->col(j).head(j + 1).cwiseAbs2();
  }
  if (!(variances.cwiseProduct(gram.diagonal()).array() <= kMostInflation).all())
    return std::nullopt;
  return inverse;
}

Orthogonalisation orthogonalise(const Matrix& gram, const Vector& thresholds, Device* device) {
  return Orthogonaliser(gram, thresholds, device).take();
}

Matrix sparing(Matrix rotation, const Matrix& gram) {
  const Vector lengths = gram.diagonal();
  for (Size j = 0; j < rotation.cols(); ++j) {
    if (rotation.col(j).cwiseAbs2().dot(lengths) <= kSparedInflation) {
      rotation.col(j) = Vector::Unit(rotation.rows(), j);
    }
  }
  return rotation;
}

}  // namespace gpubase
