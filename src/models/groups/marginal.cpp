#include "models/groups/marginal.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/host.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

constexpr double kHessianStep = 1e-4;

}  // namespace

const Marginal::State& Marginal::state_at(const Vector& point) {
  if (state_.point.size() == point.size() && state_.point == point) return state_;
  host().poll_interrupt();
  const WithoutThreads alone(system_.is_small());
  state_.point = point;
  if (!evaluate()) {
    state_.value = std::numeric_limits<double>::quiet_NaN();
    state_.gradient = Vector::Constant(size(), state_.value);
  }
  return state_;
}

void Marginal::values(Size count, const double* points, double* results) {
  for (Size k = 0; k < count; ++k)
    results[k] = state_at(Eigen::Map<const Vector>(points + k * size(), size())).value;
}

void Marginal::gradients(int count, const double* points, double* results) {
  for (int k = 0; k < count; ++k, points += size(), results += size() + 1) {
    const State& found = state_at(Eigen::Map<const Vector>(points, size()));
    *std::copy_n(found.gradient.data(), size(), results) = found.value;
  }
}

Matrix Marginal::exact_hessian(const Vector& point) {
  Matrix found(size(), size());
  for (Size j = 0; j < size(); ++j) {
    const double step = kHessianStep * std::max(1.0, std::abs(point[j]));
    found.col(j) = state_at(point + step * Vector::Unit(size(), j)).gradient;
    found.col(j) -= state_at(point - step * Vector::Unit(size(), j)).gradient;
    found.col(j) /= 2 * step;
  }
  return (found + found.transpose()) / 2;
}

Matrix Marginal::rough_hessian(const Vector& point) {
  if (std::isnan(state_at(point).value)) return Matrix::Constant(size(), size(), state_.value);
  const WithoutThreads alone(system_.is_small());
  return -average_information();
}

Matrix Marginal::information_along(const Matrix& directions) const {
  const Matrix sums = system_.products_times(directions);
  const Matrix scaled = system_.roots().transposed_times(sums);
  return times(directions.transpose(), sums) -
         times(scaled.transpose(), system_.factor().solve(scaled));
}

Marginal::CrossProducts Marginal::cross_products(const Array& x, const Array& weights) const {
  if (x.length == 0) return {{}, Matrix(system_.roots().effects(), 0)};
  const Array weighted = store(device(), recycled(weights.expression(), x.length) * x.expression());
  return {tall_cross_product(x, weighted, weights.length), system_.design().sums(weighted)};
}

Marginal::Absorbed Marginal::absorb(const CrossProducts& products) const {
  const auto& [gram, level_sums] = products;
  const Matrix scaled = system_.roots().transposed_times(level_sums);
  Absorbed found{system_.factor().solve(scaled), {}, {}};
  found.level_sums = level_sums - system_.products_times(system_.roots().times(found.standard));
  found.information = gram - times(scaled.transpose(), found.standard);
  return found;
}

}  // namespace gpubase
