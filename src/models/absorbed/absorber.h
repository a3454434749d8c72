#pragma once

#include "models/absorbed/preconditioner.h"

namespace gpubase {

// Takes the effects of a Panel out of a design's columns and a response, by weighted least squares.
// A vector of effects has the first factor's levels and then the rest.
class Absorber {
 public:
  // On the device of `x`, which may have no columns. The `anchors` are those of a Redundancy.
  Absorber(Device& cpu, Panel panel, std::vector<SparseIndex> anchors, Array x);
  Absorber(const Absorber&) = delete;
  Absorber& operator=(const Absorber&) = delete;

  [[nodiscard]] Device& device() const { return *x_.device; }
  [[nodiscard]] Size effect_count() const { return panel_.first_levels() + panel_.rest_levels(); }

  // Null stands for weights of 1.
  void weigh(const Expr& weights);
  [[nodiscard]] Vector level_weights() const;

  // The columns are those of the design as the last call left them, and then the response.
  void set_response(const Expr& values);
  // Returns whether what is left of each column is right to that share of its size.
  bool absorb(double tolerance);
  [[nodiscard]] Matrix gram() const;
  // The columns' sums of squares before anything was taken from them.
  [[nodiscard]] const Vector& first_squares() const { return first_squares_; }
  // The columns become these combinations of themselves.
  void rotate(const Matrix& rotation);
  // Writes the effects that were taken from some combinations of the columns.
  void write_effects(const Matrix& combinations, double* results) const;

  // Of the original design.
  [[nodiscard]] Expr predictors(const Vector& slopes, const double* effects) const;
  // g' (Z' W Z)^- g for each column g, or NaN if it is not found.
  Vector effect_variances(const Matrix& gradients);

  [[nodiscard]] Size sweeps() const { return sweeps_; }
  [[nodiscard]] bool has_factor() const { return preconditioner_.is_factor(); }

 private:
  // For each column, the weighted sum of squares that is to shrink, and one that is only rounding.
  struct Goal {
    Vector squares;
    Vector rounding;
    double tolerance;
  };
  // Conjugate gradients on the Schur complement. Nothing if they do not converge.
  std::optional<Matrix> solve(Matrix residuals, Goal goal);

  Panel panel_;
  Array x_;
  std::vector<RowGroups> levels_;
  std::unique_ptr<Sweep> sweep_;
  Preconditioner preconditioner_;
  PanelWeights weights_;
  Size width_;
  Array columns_;
  Array first_effects_;
  Matrix rest_effects_;
  Vector first_squares_;
  Size sweeps_ = 0;
};

}  // namespace gpubase
