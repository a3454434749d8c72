#pragma once

#include "inference/objective.h"
#include "models/groups/level_system.h"

namespace gpubase {

// On the device of the system's design. Every weight is positive.
struct GroupedRows {
  Array x;
  Array y;
  Array weights;
  Array offset;

  [[nodiscard]] Size count() const { return y.length; }
  [[nodiscard]] Size width() const { return x.length / y.length; }
};

// The log-likelihood of a model with group terms, whose effects are integrated out.
class Marginal : public Objective {
 public:
  Marginal(LevelSystem system, GroupedRows rows)
      : system_(std::move(system)), rows_(std::move(rows)) {}

  [[nodiscard]] virtual Size size() const = 0;
  [[nodiscard]] double least_magnitude() const final { return static_cast<double>(rows_.count()); }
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

  struct CrossProducts {
    // X' W X, and B = Z' W X
    Matrix gram;
    Matrix level_sums;
  };
  [[nodiscard]] CrossProducts cross_products(const Array& x, const Array& weights) const;

  // What is left of X once the effects have taken their share.
  struct Absorbed {
    // E = H^-1 Lambda' B
    Matrix standard;
    // Z' V^-1 X = B - A Lambda E
    Matrix level_sums;
    // X' V^-1 X
    Matrix information;
  };
  [[nodiscard]] Absorbed absorb(const CrossProducts& products) const;

  [[nodiscard]] Device& device() const { return system_.design().device(); }

  LevelSystem system_;
  GroupedRows rows_;
  State state_;
};

}  // namespace gpubase
