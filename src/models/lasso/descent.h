#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "linalg/compressed.h"
#include "linalg/host_dense.h"
#include "runtime/random.h"

namespace gpubase::lasso {

// A quadratic that stands for one fit's loss, about a point. Its intercept is always at its best.
// Its coordinates are those of a working set of columns.
class Quadratic {
 public:
  virtual ~Quadratic() = default;

  [[nodiscard]] virtual double curvature(Size k) const = 0;
  // What the moves so far have taken from the gradient.
  [[nodiscard]] virtual double fall(Size k) const = 0;
  virtual void move(Size k, double step) = 0;
  [[nodiscard]] virtual Matrix hessian(const std::vector<Size>& coordinates) const = 0;
  // The multiply-adds of a move, and of one element of the Hessian.
  [[nodiscard]] virtual Size move_work() const = 0;
  [[nodiscard]] virtual Size element_work() const = 0;
};

// How far a coefficient is from the conditions of Karush, Kuhn and Tucker. `gradient` is that of
// the log-likelihood less the squared penalty.
inline double violation(double coefficient, double gradient, double threshold) {
  return coefficient == 0 ? std::max(std::abs(gradient) - threshold, 0.0)
                          : std::abs(gradient - std::copysign(threshold, coefficient));
}

// Coordinate descent on a quadratic with its penalties. Where that is slow, it solves for the
// coefficients that are not 0.
class Descent {
 public:
  struct Coordinate {
    double value;
    // At the point of the quadratic.
    double gradient;
    // The penalty is threshold * |value| + ridge * value^2 / 2.
    double threshold;
    double ridge;
    // The violation that counts as none.
    double tolerance;
  };

  Descent(Quadratic& quadratic, std::vector<Coordinate> coordinates)
      : quadratic_(quadratic), coordinates_(std::move(coordinates)) {}

  void move(Size k, double step);
  // Does about so many multiply-adds, and returns whether it has finished.
  bool advance(Size work);
  [[nodiscard]] const std::vector<Coordinate>& coordinates() const { return coordinates_; }

 private:
  [[nodiscard]] double gradient_of(Size k) const;
  [[nodiscard]] bool is_solved() const;
  // Returns whether it was within its tolerance.
  bool update(Size k);
  void solve_for_support();

  Quadratic& quadratic_;
  std::vector<Coordinate> coordinates_;
  std::vector<Size> support_;
  RandomStream random_{1, 0};
  bool visits_all_ = true;
  Size passes_ = 0;
  Size work_since_solving_ = 0;
};

}  // namespace gpubase::lasso
