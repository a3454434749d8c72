#pragma once

#include <cmath>

#include "linalg/host_dense.h"
#include "models/model_data.h"

namespace gpubase {

// The log-likelihood or log posterior near a point, in a Basis's coordinates.
struct Expansion {
  double value = 0;
  Vector gradient;
  Matrix information;
  double pearson = 0;

  [[nodiscard]] bool is_finite() const {
    return std::isfinite(value + gradient.sum() + information.sum());
  }
};

// The coordinates in which a fit works. They start as the free columns, centred and scaled, which
// costs a pass nothing. Where those are nearly dependent they are rotated into orthonormal ones,
// a block of rows at a time: Cholesky QR, repeated until it has QR's accuracy.
class Basis {
 public:
  // `fixed` has NaN for each coefficient that is free, and its value for each that is not.
  Basis(const ModelData& data, const std::vector<double>& fixed);

  [[nodiscard]] Size size() const { return static_cast<Size>(kept_.size()); }
  // The coefficients that are neither fixed nor dropped.
  [[nodiscard]] const std::vector<Size>& kept() const { return kept_; }

  // As in NewtonPoint.
  [[nodiscard]] const Vector& scale() const { return scale_; }
  [[nodiscard]] const Vector& shift() const { return shift_; }

  [[nodiscard]] Expansion expand(const Vector& point, bool from_response) const;
  // The same in floats. Every coefficient is free, and the basis has not been changed yet.
  [[nodiscard]] Expansion expand_roughly(const Vector& point, bool from_response) const;
  // The same for a sample, and without the information. Nor has the basis been changed for these.
  [[nodiscard]] Expansion expand_sample(const RowSample& sample, bool is_pilot, const Vector& point,
                                        bool from_response) const;
  // The value differs from that of the others by a constant.
  [[nodiscard]] Expansion expand_to_gradient(GradientPass& pass, const Vector& point) const;

  [[nodiscard]] Vector coefficients(const Vector& point) const { return origin_ + change(point); }
  [[nodiscard]] Vector point_of(const Vector& coefficients) const;
  // What a step does to the coefficients.
  [[nodiscard]] Vector change(const Vector& step) const;
  [[nodiscard]] Matrix changes(const Matrix& steps) const;
  // The same for a unit step along each coordinate.
  [[nodiscard]] Matrix axes() const;
  // For each coefficient, the most that its centred column adds to a linear predictor in a step.
  [[nodiscard]] Vector moves(const Vector& step) const;

  // Notes the weighted lengths of the user's columns. The basis has not been changed yet.
  void measure(const Matrix& information);
  // Those lengths, in the units of each coordinate's own column.
  [[nodiscard]] Vector lengths() const;

  void rotate(const Matrix& rotation);
  // Also undoes all rotations, which may have mixed the dropped columns into others.
  void drop(const std::vector<Size>& coordinates);

 private:
  [[nodiscard]] NewtonPoint newton_point(const Vector& point, bool from_response) const;
  [[nodiscard]] Vector turned(const Vector& step) const;
  // These take steps that are turned.
  [[nodiscard]] Vector standardised(const Vector& step) const;
  [[nodiscard]] Matrix unscaled(const Matrix& steps) const;
  [[nodiscard]] Expansion expand_rotated(const Vector& point, bool from_response) const;

  const ModelData& data_;
  Vector origin_;
  Vector scale_;
  Vector shift_;
  Vector reach_;
  Vector lengths_;
  std::vector<Size> kept_;
  std::optional<Matrix> rotation_;
};

}  // namespace gpubase
