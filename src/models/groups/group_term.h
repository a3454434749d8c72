#pragma once

#include <vector>

#include "linalg/host_dense.h"
#include "models/prior.h"

namespace gpubase {

constexpr Size kMostGroupColumns = 32;

// A group term such as (1 + x | g). Each level has `columns` effects, which are normal with a
// covariance that all levels share.
struct GroupTerm {
  Size levels;
  Size columns;
  // On the standard deviations, above 0.
  Prior prior;

  // What the data say of each level's effects, as the natural parameters of a normal. Any values
  // give the same posterior, and good ones make it easy to sample.
  std::vector<double> information;
  std::vector<double> pull;
  // Orthonormal directions among the levels in which those trade against other parameters.
  Matrix directions;
  // The likelihood's share of the precision along each. By that share, a distance along it is in
  // units of the effects and not of the noise, or else the trade would bend as the noise changes.
  Vector shares;

  [[nodiscard]] Size effects() const { return levels * columns; }
  [[nodiscard]] Size covariance_size() const { return columns * (columns + 1) / 2; }
};

// A term's covariance, from free numbers: the logarithms of its standard deviations, and then the
// inverse hyperbolic tangents of its canonical partial correlations, row by row.
class Covariance {
 public:
  Covariance(const GroupTerm& term, const double* free);

  // Lower triangular, and root * root' is the covariance.
  [[nodiscard]] const Matrix& root() const { return root_; }
  // Writes the standard deviations, and then the correlations row by row.
  void report(double* to) const;
  // Writes the gradient by the free numbers, of their prior and of what has the gradient `by_root`.
  // Returns the log prior, which is LKJ(2) for the correlations.
  double pull_back(const Matrix& by_root, double* gradient) const;

 private:
  const GroupTerm& term_;
  const double* free_;
  Vector deviations_;
  Matrix root_;
};

}  // namespace gpubase
