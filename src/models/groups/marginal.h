#pragma once

#include "inference/objective.h"
#include "models/groups/level_system.h"

namespace gpubase {

// Every weight is positive.
struct GroupedRows {
  Matrix x;
  Vector y;
  Vector weights;
  Vector offset;
};

// The log-likelihood of a model with group terms, whose effects are integrated out.
class Marginal : public Objective {
 public:
  Marginal(LevelSystem system, GroupedRows rows)
      : system_(std::move(system)), rows_(std::move(rows)) {}

  [[nodiscard]] virtual Size size() const = 0;
  [[nodiscard]] double least_magnitude() const final { return static_cast<double>(rows_.y.size()); }
  void values(Size count, const double* points, double* results) final;
  void gradients(int count, const double* points, double* results) final;
  // By central differences of the gradient.
  Matrix exact_hessian(const Vector& point);
  // Near the Hessian, for a few solutions of the system: minus the average information.
  Matrix rough_hessian(const Vector& point);
  virtual Vector start() = 0;

  // What the last point gave. The value is NaN where the model is not valid.
  struct State {
    Vector point;
    double value = 0;
    Vector gradient;
    // The gradient by Lambda, as a square.
    Matrix slopes;
    Vector coefficients;
    // The conditional mode of the standard effects.
    Vector standard;
    // Z' times the rows' scores.
    Vector level_scores;
    // What multiplies every covariance, and that of the coefficients if the point has none.
    double variance = 1;
    Matrix covariance;
  };
  const State& state_at(const Vector& point);
  [[nodiscard]] const LevelSystem& system() const { return system_; }

 protected:
  // Fills the state for its point, or returns false.
  virtual bool evaluate() = 0;
  virtual Matrix average_information() = 0;

  // With V = W^-1 + Z Lambda Lambda' Z', this is c' Z' V^-1 Z c.
  [[nodiscard]] Matrix information_along(const Matrix& directions) const;

  // What is left of X once the effects have taken their share, from X' W X and B = Z' W X.
  struct Absorbed {
    // E = H^-1 Lambda' B
    Matrix standard;
    // Z' V^-1 X = B - A Lambda E
    Matrix level_sums;
    // X' V^-1 X
    Matrix information;
  };
  [[nodiscard]] Absorbed absorb(const Matrix& gram, const Matrix& level_sums) const;

  LevelSystem system_;
  GroupedRows rows_;
  State state_;
};

}  // namespace gpubase
