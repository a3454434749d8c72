#include "stats/basis.h"

#include <algorithm>
#include <cmath>

namespace gpubase {
namespace {

// Keeps a scale finite for the tiniest and the largest columns.
constexpr int kLargestExponent = 1000;

// From the answer to a pass over so many columns.
Expansion expansion_of(const Partial& answer, Size width) {
  const double* sums = answer.sums.data();
  return {sums[0], Eigen::Map<const Vector>(sums + 1, width),
          Eigen::Map<const Matrix>(sums + 1 + width, width, width)};
}

}  // namespace

Basis::Basis(const LogitData& data, const std::vector<double>& fixed)
    : data_(data),
      origin_(Vector::Zero(data.coefficients())),
      scale_(Vector::Ones(data.coefficients())),
      shift_(Vector::Zero(data.coefficients())),
      reach_(Vector::Zero(data.coefficients())) {
  // Centring adds multiples of the intercept to later columns, so it must be first and free.
  const bool centres = data.leads_with_ones() && std::isnan(fixed.front());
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
  if (rotation_) return expand_rotated(point, from_response);
  const Vector all = origin_ + standardised(point);
  const Expansion whole = expansion_of(
      data_.newton_pass({from_eigen(scale_), from_eigen(shift_), from_eigen(all), from_response}),
      all.size());
  Expansion result{whole.value, Vector(size()), Matrix(size(), size())};
  for (Size j = 0; j < size(); ++j) {
    result.gradient[j] = whole.gradient[kept_[j]];
    for (Size i = 0; i < size(); ++i)
      result.information(i, j) = whole.information(kept_[i], kept_[j]);
  }
  return result;
}

Expansion Basis::expand_rotated(const Vector& point, bool from_response) const {
  // The fixed coefficients make one more column, whose own coefficient is 1.
  const Size width = size() + 1;
  Matrix columns(data_.coefficients(), width);
  columns.leftCols(size()) = changes(Matrix::Identity(size(), size()));
  columns.col(size()) = origin_;
  NewtonPoint at{std::vector<double>(width, 1.0), std::vector<double>(width), from_eigen(point),
                 from_response};
  at.coefficients.push_back(1);
  if (data_.leads_with_ones()) at.shift = from_eigen(Vector(columns.row(0)));
  const Matrix slopes = columns.bottomRows(columns.rows() - (data_.leads_with_ones() ? 1 : 0));
  const Expansion whole = expansion_of(data_.newton_pass(at, from_eigen(slopes)), width);
  return {whole.value, whole.gradient.head(size()),
          whole.information.topLeftCorner(size(), size())};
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
