#include "models/maximum/basis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "exec/host_memory.h"
#include "models/rows/row_sample.h"

namespace gpubase {
namespace {

// Keeps a scale finite for the tiniest and the largest columns.
constexpr int kLargestExponent = 1000;

// From the sums of a pass over so many columns, for some of them.
Expansion expansion_of(const NewtonSums& sums, Size width, const std::vector<Size>& chosen) {
  const auto size = static_cast<Size>(chosen.size());
  const Eigen::Map<const Matrix> information(sums.information.data(), width, width);
  Expansion result{sums.log_likelihood, Vector(size), Matrix(size, size), sums.pearson};
  prepare_pages(result.information.data(), size * size * Size{sizeof(double)});
  for (Size j = 0; j < size; ++j) {
    result.gradient[j] = sums.gradient[chosen[j]];
    for (Size i = 0; i < size; ++i) result.information(i, j) = information(chosen[i], chosen[j]);
  }
  return result;
}

}  // namespace

Basis::Basis(const ModelData& data, const std::vector<double>& fixed)
    : data_(data),
      origin_(Vector::Zero(data.coefficients())),
      scale_(Vector::Ones(data.coefficients())),
      shift_(Vector::Zero(data.coefficients())),
      reach_(Vector::Zero(data.coefficients())) {
  // Centring adds multiples of the intercept to later columns, so it must be first and free.
  const bool centres =
      data.leads_with_ones() && std::isnan(fixed.front()) && data.sparse_device() == nullptr;
  const std::vector<ColumnRange> ranges = data.weighted_ranges();
  for (Size j = 0; j < data.coefficients(); ++j) {
    if (!std::isnan(fixed[j])) {
      origin_[j] = fixed[j];
      continue;
    }
    kept_.push_back(j);
    const ColumnRange& range = ranges[j];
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

Vector Basis::turned(const Vector& step) const {
  return rotation_ ? Vector(*rotation_ * step) : step;
}

Vector Basis::standardised(const Vector& step) const {
  Vector all = Vector::Zero(data_.coefficients());
  for (Size i = 0; i < size(); ++i) all[kept_[i]] = step[i];
  return all;
}

Matrix Basis::unscaled(const Matrix& steps) const {
  Matrix result(data_.coefficients(), steps.cols());
  for (Size k = 0; k < steps.cols() && result.rows() > 0; ++k) {
    const Vector all = standardised(steps.col(k));
    result.col(k) = all.cwiseProduct(scale_);
    result(0, k) += shift_.dot(all);
  }
  return result;
}

Vector Basis::change(const Vector& step) const { return unscaled(turned(step)); }

Matrix Basis::changes(const Matrix& steps) const {
  return rotation_ ? unscaled(times(*rotation_, steps)) : unscaled(steps);
}

Matrix Basis::axes() const {
  return rotation_ ? unscaled(*rotation_) : unscaled(Matrix::Identity(size(), size()));
}

Vector Basis::moves(const Vector& step) const {
  return standardised(turned(step)).cwiseAbs().cwiseProduct(reach_);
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

NewtonPoint Basis::newton_point(const Vector& point, bool from_response) const {
  return {from_eigen(scale_), from_eigen(shift_), from_eigen(Vector(origin_ + standardised(point))),
          from_response};
}

Expansion Basis::expand(const Vector& point, bool from_response) const {
  if (rotation_) return expand_rotated(point, from_response);
  return expansion_of(data_.newton_pass(newton_point(point, from_response)), data_.coefficients(),
                      kept_);
}

Expansion Basis::expand_roughly(const Vector& point, bool from_response) const {
  const Query query = RoughNewtonQuery{data_.regression(), newton_point(point, from_response)};
  return expansion_of(data_.ask(query).newton, size(), kept_);
}

Expansion Basis::expand_sample(const RowSample& sample, bool is_pilot, const Vector& point,
                               bool from_response) const {
  const NewtonSums sums =
      sample.newton_pass(data_.regression(), newton_point(point, from_response), is_pilot);
  return expansion_of(sums, data_.coefficients(), kept_);
}

Expansion Basis::expand_to_gradient(GradientPass& pass, const Vector& point) const {
  std::vector<double> sums(data_.coefficients() + 1);
  pass.run(1, coefficients(point).data(), sums.data());
  Expansion result{sums.back(), Vector(size()), Matrix()};
  for (Size i = 0; i < size(); ++i) {
    result.gradient[i] = scale_[kept_[i]] * sums[kept_[i]] + shift_[kept_[i]] * sums.front();
  }
  return result;
}

Expansion Basis::expand_rotated(const Vector& point, bool from_response) const {
  // The fixed coefficients make one more column, whose own coefficient is 1.
  const Size width = size() + 1;
  Matrix columns(data_.coefficients(), width);
  columns.leftCols(size()) = axes();
  columns.col(size()) = origin_;
  NewtonPoint at{std::vector<double>(width, 1.0), std::vector<double>(width), from_eigen(point),
                 from_response};
  at.coefficients.push_back(1);
  if (data_.leads_with_ones()) at.shift = from_eigen(Vector(columns.row(0)));
  const Matrix slopes = columns.bottomRows(columns.rows() - (data_.leads_with_ones() ? 1 : 0));
  std::vector<Size> free(size());
  std::iota(free.begin(), free.end(), 0);
  return expansion_of(data_.newton_pass(at, from_eigen(slopes)), width, free);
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
