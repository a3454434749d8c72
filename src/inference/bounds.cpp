#include "inference/bounds.h"

#include <algorithm>
#include <cmath>

namespace gpubase {
namespace {

// The logarithm of the derivative of Bound::value(), and the derivative of that.
struct Jacobian {
  double log;
  double rate;
};

Jacobian jacobian(const Bound& bound, double free) {
  if (std::isinf(bound.greatest)) return {free, 1};
  const double size = std::abs(free);
  return {std::log(bound.greatest - bound.least) - size - 2 * std::log1p(std::exp(-size)),
          -std::tanh(free / 2)};
}

}  // namespace

double Bound::value(double free) const {
  return least +
         (std::isinf(greatest) ? std::exp(free) : (greatest - least) / (1 + std::exp(-free)));
}

const double* Unbounded::to_parameters(Size count, const double* points) {
  if (bounds_.empty()) return points;
  parameters_.assign(points, points + count * size_);
  for (const Bound& bound : bounds_) {
    for (Size at = bound.parameter; at < count * size_; at += size_) {
      parameters_[at] = bound.value(points[at]);
    }
  }
  return parameters_.data();
}

void Unbounded::values(Size count, const double* points, double* results) {
  bounded_.values(count, to_parameters(count, points), results);
  for (const Bound& bound : bounds_) {
    for (Size k = 0; k < count; ++k) {
      results[k] += jacobian(bound, points[k * size_ + bound.parameter]).log;
    }
  }
}

void Unbounded::gradients(int count, const double* points, double* results) {
  bounded_.gradients(count, to_parameters(count, points), results);
  for (int k = 0; k < count; ++k, points += size_, results += size_ + 1) {
    for (const Bound& bound : bounds_) {
      const Jacobian change = jacobian(bound, points[bound.parameter]);
      results[bound.parameter] = results[bound.parameter] * std::exp(change.log) + change.rate;
      results[size_] += change.log;
    }
  }
}

void Unbounded::restore(Size count, double* draws) const {
  for (const Bound& bound : bounds_) {
    double* column = draws + bound.parameter * count;
    std::transform(column, column + count, column, [&](double free) { return bound.value(free); });
  }
}

}  // namespace gpubase
