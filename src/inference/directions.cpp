#include "inference/directions.h"

#include <algorithm>
#include <cmath>

namespace gpubase {
namespace {

// Each direction that is tried needs so many draws to judge it.
constexpr Size kDrawsOfDirection = 4;
// A direction is kept if its variance is off by this factor.
constexpr double kLeastMisfit = 3;
// Of a gradient's size. On the way down a straight tail, it does not vary at all.
constexpr double kLeastSpread = 0.25;
// Below this share of the largest, an eigenvalue is rounding.
constexpr double kLeastEigenvalue = 1e-10;

Matrix centred(const Matrix& draws) { return draws.colwise() - draws.rowwise().mean(); }

Matrix stretched(const Matrix& directions, const Vector& stretches, const Matrix& columns) {
  return columns +
         times(directions, stretches.asDiagonal() * times(directions.transpose(), columns));
}

Vector inverse_of(const Vector& stretches) { return -stretches.array() / (1 + stretches.array()); }

Matrix power_of(const Spectrum& parts, double power) {
  const Vector values = parts.values.cwiseMax(kLeastEigenvalue * parts.values.maxCoeff());
  return times(parts.vectors * values.array().pow(power).matrix().asDiagonal(),
               parts.vectors.transpose());
}

// For a coordinate that is normal and independent of the others, a few draws give it exactly.
void learn_scales(const Matrix& moves, const Vector& spreads, Vector& scales) {
  const Vector ratios = moves.rowwise().norm().cwiseQuotient(spreads);
  for (Size i = 0; i < scales.size(); ++i) {
    if (std::isfinite(ratios[i]) && ratios[i] > 0) scales[i] = std::sqrt(ratios[i]);
  }
}

// An orthonormal basis of the leading principal components.
Matrix leading_directions(const Matrix& draws, Size most) {
  const Spectrum gram = symmetric_eigen(cross_product(draws));
  const double least = std::sqrt(kLeastEigenvalue) * gram.values.maxCoeff();
  const Size count = std::min<Size>(most, (gram.values.array() > least).count());
  return times(draws, gram.vectors.rightCols(count) *
                          gram.values.tail(count).cwiseSqrt().cwiseInverse().asDiagonal());
}

// The M with M Cov(g) M = Cov(x), for which both look most like a standard normal's.
Matrix balancing_covariance(const Matrix& of_moves, const Matrix& of_slopes) {
  const Spectrum slopes = symmetric_eigen(of_slopes);
  const Matrix root = power_of(slopes, 0.5);
  const Matrix inverse_root = power_of(slopes, -0.5);
  const Matrix middle = power_of(symmetric_eigen(times(root, times(of_moves, root))), 0.5);
  return times(inverse_root, times(middle, inverse_root));
}

Matrix covariance_along(const Matrix& directions, const Matrix& draws) {
  return cross_product(centred(times(directions.transpose(), draws)).transpose()) /
         static_cast<double>(draws.cols() - 1);
}

}  // namespace

Matrix DirectedMetric::points_at(const Matrix& positions) const {
  return (scales.asDiagonal() * stretched(directions, stretches, positions)).colwise() + centre;
}

Matrix DirectedMetric::positions_of(const Matrix& points) const {
  return stretched(directions, inverse_of(stretches),
                   scales.cwiseInverse().asDiagonal() * (points.colwise() - centre));
}

Matrix DirectedMetric::by_points(const Matrix& by_positions) const {
  return scales.cwiseInverse().asDiagonal() *
         stretched(directions, inverse_of(stretches), by_positions);
}

// Under a standard normal, position and gradient cancel. So their sum shows the directions that
// matter, which the positions alone would hide in the noise of all others. The earlier half of the
// draws finds them, and the later half judges them.
void DirectedMetric::learn(const Matrix& points, const Matrix& gradients) {
  centre = points.rowwise().mean();
  Matrix moves = centred(points);
  Matrix slopes = centred(gradients);
  learn_scales(moves, slopes.rowwise().norm().cwiseMax(kLeastSpread * gradients.rowwise().norm()),
               scales);
  moves = scales.cwiseInverse().asDiagonal() * moves;
  slopes = scales.asDiagonal() * slopes;
  directions.setZero();
  stretches.setZero();

  const Size half = points.cols() / 2;
  const Matrix tried = leading_directions(centred(moves.leftCols(half) + slopes.leftCols(half)),
                                          std::min(half / kDrawsOfDirection, stretches.size()));
  if (tried.cols() == 0) return;
  const Matrix of_moves = covariance_along(tried, moves.rightCols(half));
  const Spectrum misfit = symmetric_eigen(
      balancing_covariance(of_moves, covariance_along(tried, slopes.rightCols(half))));
  const Vector spreads =
      times(of_moves, misfit.vectors).cwiseProduct(misfit.vectors).colwise().sum();
  for (Size k = 0, kept = 0; k < tried.cols(); ++k) {
    // Along a bent ridge the balance is too narrow, and trajectories would end before they cross
    // it.
    const double variance = std::sqrt(misfit.values[k] * spreads[k]);
    if (!std::isnormal(variance) || std::abs(std::log(variance)) < std::log(kLeastMisfit)) continue;
    directions.col(kept) = times(tried, misfit.vectors.col(k));
    stretches[kept++] = std::sqrt(variance) - 1;
  }
}

}  // namespace gpubase
