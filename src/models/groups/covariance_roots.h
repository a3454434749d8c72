#pragma once

#include <vector>

#include "models/groups/level_rows.h"

namespace gpubase {

// Lambda, which makes the effects of standard ones: a lower triangle for each term. Its elements
// are the parameters, by columns. Their signs are free, so a deviation of 0 is no bound.
//
// The columns of all the factors are numbered in turn. A vector of effects has all the levels of
// each column in turn, and a "square" has a row and a column for each column.
class CovarianceRoots {
 public:
  explicit CovarianceRoots(const std::vector<GroupFactor>& factors);

  [[nodiscard]] Size parameters() const { return static_cast<Size>(elements_.size()); }
  [[nodiscard]] Size effects() const { return starts_.back(); }
  [[nodiscard]] Size start_of(Size column) const { return starts_[column]; }
  [[nodiscard]] Size levels_of(Size column) const { return starts_[column + 1] - starts_[column]; }
  [[nodiscard]] const Matrix& square() const { return square_; }
  void set(const double* parameters);

  // Lambda, and its transpose, times each column.
  [[nodiscard]] Matrix times(const Matrix& standard) const { return apply(standard, false); }
  [[nodiscard]] Matrix transposed_times(const Matrix& effects) const {
    return apply(effects, true);
  }

  // The derivative of trace(a' Lambda b), as a square whose terms are full.
  [[nodiscard]] Matrix slopes_of(const Matrix& a, const Matrix& b) const;
  [[nodiscard]] Vector parameters_in(const Matrix& square) const;
  // For each parameter, the derivative of the effects' covariance times `effects`.
  [[nodiscard]] Matrix directions(const Vector& effects) const;
  // What a Hessian owes to the covariance's being quadratic in the parameters, from the gradient as
  // a square. At a deviation of 0 that is all of it: twice the derivative by the variance.
  [[nodiscard]] Matrix bend(const Matrix& slopes) const;

 private:
  struct Term {
    Size first;
    Size width;
  };
  struct Element {
    Size row;
    Size column;
  };

  [[nodiscard]] Matrix apply(const Matrix& x, bool is_transposed) const;

  std::vector<Size> starts_{0};
  std::vector<Term> terms_;
  std::vector<Element> elements_;
  Matrix square_;
};

}  // namespace gpubase
