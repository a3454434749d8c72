#include "stats/basis.h"

#include <algorithm>
#include <cmath>

#include "core/host.h"

namespace gpubase {
namespace {

// Rotated rows that are held at a time, and the most that they may take of the device.
constexpr Size kBlockBytes = 64 * kMiB;
constexpr Size kBlockShare = 8;
// Keeps a scale finite for the tiniest and the largest columns.
constexpr int kLargestExponent = 1000;

Eigen::Map<const Matrix> information_of(const NewtonSums& sums) {
  const auto size = static_cast<Size>(sums.gradient.size());
  return {sums.information.data(), size, size};
}

}  // namespace

Basis::Basis(const LogitData& data, const std::vector<double>& fixed)
    : data_(data),
      origin_(Vector::Zero(data.coefficients())),
      scale_(Vector::Ones(data.coefficients())),
      shift_(Vector::Zero(data.coefficients())),
      reach_(Vector::Zero(data.coefficients())) {
  // Centring adds multiples of the intercept to later columns, so it must be first and free.
  const bool centres = data.likelihood().intercept && std::isnan(fixed.front());
  for (Size j = 0; j < data.coefficients(); ++j) {
    if (!std::isnan(fixed[j])) {
      origin_[j] = fixed[j];
      continue;
    }
    kept_.push_back(j);
    const ColumnRange& range = data.ranges()[j];
    const double centre = centres && j > 0 ? range.mean : 0;
    const double half_reach =
        std::max(range.greatest / 2 - centre / 2, centre / 2 - range.least / 2);
    // A power of two scales without rounding.
    const int exponent = half_reach > 0 ? std::ilogb(half_reach) + 1 : 0;
    scale_[j] = std::ldexp(1.0, -std::clamp(exponent, -kLargestExponent, kLargestExponent));
    shift_[j] = -centre * scale_[j];
    reach_[j] = half_reach * scale_[j] * 2;
  }
}

Vector Basis::standardised(const Vector& step) const {
  const Vector turned = rotation_ ? Vector(*rotation_ * step) : step;
  Vector all = Vector::Zero(data_.coefficients());
  for (Size i = 0; i < size(); ++i) all[kept_[i]] = turned[i];
  return all;
}

Vector Basis::change(const Vector& step) const {
  const Vector all = standardised(step);
  Vector result = all.cwiseProduct(scale_);
  if (result.size() > 0) result[0] += shift_.dot(all);
  return result;
}

Matrix Basis::changes(const Matrix& steps) const {
  Matrix result(data_.coefficients(), steps.cols());
  for (Size k = 0; k < steps.cols(); ++k) result.col(k) = change(steps.col(k));
  return result;
}

Vector Basis::moves(const Vector& step) const {
  return standardised(step).cwiseAbs().cwiseProduct(reach_);
}

Vector Basis::point_of(const Vector& coefficients) const {
  Vector point(size());
  double centring = 0;
  for (Size i = 0; i < size(); ++i) {
    point[i] = coefficients[kept_[i]] / scale_[kept_[i]];
    centring += shift_[kept_[i]] * point[i];
  }
  if (size() > 0) point[0] -= centring;
  return rotation_ ? solve_upper(*rotation_, point) : point;
}

Expansion Basis::expand(const Vector& point, bool from_response) const {
  host().poll_interrupt();
  if (rotation_) return expand_rotated(point, from_response);
  const Vector all = origin_ + standardised(point);
  const NewtonSums sums = data_.backend().newton_pass(
      data_.likelihood(), {from_eigen(scale_), from_eigen(shift_), from_eigen(all), from_response});
  const auto information = information_of(sums);
  Expansion result{sums.log_likelihood, Vector(size()), Matrix(size(), size())};
  for (Size j = 0; j < size(); ++j) {
    result.gradient[j] = sums.gradient[kept_[j]];
    for (Size i = 0; i < size(); ++i) result.information(i, j) = information(kept_[i], kept_[j]);
  }
  return result;
}

Expansion Basis::expand_rotated(const Vector& point, bool from_response) const {
  Backend& backend = data_.backend();
  const LikelihoodData& whole = data_.likelihood();
  // The fixed coefficients make one more column, whose own coefficient is 1.
  const Size width = size() + 1;
  Matrix columns(data_.coefficients(), width);
  columns.leftCols(size()) = changes(Matrix::Identity(size(), size()));
  columns.col(size()) = origin_;
  NewtonPoint at{std::vector<double>(width, 1.0), std::vector<double>(width), from_eigen(point),
                 from_response};
  at.coefficients.push_back(1);
  if (whole.intercept) at.shift = from_eigen(Vector(columns.row(0)));

  const Matrix slopes = columns.bottomRows(whole.x.columns);
  const Array right = borrow(backend, host_vector(slopes.data(), DType::kDouble, slopes.size()));
  const Size bytes = std::min(kBlockBytes, backend.pool().capacity() / kBlockShare);
  const Size block_rows =
      std::clamp<Size>(bytes / (width * size_of(DType::kDouble)), 1, whole.x.rows);
  const Array block = allocate_array(backend, DType::kDouble, block_rows * width);

  Expansion result{0, Vector::Zero(size()), Matrix::Zero(size(), size())};
  for (Size first = 0; first < whole.x.rows; first += block_rows) {
    const Size rows = std::min(block_rows, whole.x.rows - first);
    backend.multiply(DType::kDouble, whole.x.middle_rows(first, rows),
                     MatrixView::dense(*right.buffer, whole.x.columns, width), *block.buffer);
    const NewtonSums sums =
        backend.newton_pass({MatrixView::dense(*block.buffer, rows, width), false, whole.y,
                             whole.weights, whole.offset, first},
                            at);
    result.value += sums.log_likelihood;
    result.gradient += to_eigen(sums.gradient).head(size());
    result.information += information_of(sums).topLeftCorner(size(), size());
  }
  return result;
}

void Basis::measure(const Matrix& information) {
  lengths_ = Vector::Zero(data_.coefficients());
  for (Size i = 0; i < size(); ++i) {
    const double shift = shift_[kept_[i]];
    const double square =
        information(i, i) - 2 * shift * information(0, i) + shift * shift * information(0, 0);
    lengths_[kept_[i]] = std::sqrt(std::max(square, 0.0));
  }
}

Vector Basis::lengths() const {
  Vector result(size());
  for (Size i = 0; i < size(); ++i) {
    result[i] = lengths_[kept_[i]] * (rotation_ ? (*rotation_)(i, i) : 1);
  }
  return result;
}

void Basis::rotate(const Matrix& rotation) {
  rotation_ = rotation_ ? times(*rotation_, rotation) : rotation;
}

void Basis::drop(const std::vector<Size>& coordinates) {
  for (auto coordinate = coordinates.rbegin(); coordinate != coordinates.rend(); ++coordinate) {
    kept_.erase(kept_.begin() + *coordinate);
  }
  rotation_.reset();
}

}  // namespace gpubase
