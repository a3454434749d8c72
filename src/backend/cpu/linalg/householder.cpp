#include "backend/cpu/linalg/householder.h"

#include <cmath>

#include "linalg/eigen.h"

namespace gpubase::cpu {
namespace {

constexpr double kLargestSafe = 0x1p400;

// Column j from row `first` on.
Eigen::Map<Eigen::VectorXd> tail_of(const MatrixView& a, Size j, Size first) {
  return {a.data<double>() + j * a.stride + first, a.rows - first};
}

void reflect(const MatrixView& vectors, Size j, double head, const MatrixView& y) {
  const auto vector = tail_of(vectors, j, j + 1);
  for (Size column = 0; column < y.columns; ++column) {
    double& top = tail_of(y, column, j)[0];
    auto rest = tail_of(y, column, j + 1);
    const double along = top + vector.dot(rest) / head;
    top -= along * head;
    rest -= along * vector;
  }
}

}  // namespace

std::optional<std::vector<double>> householder_qr(const MatrixView& a, double tolerance) {
  std::vector<double> aux(a.columns);
  for (Size j = 0; j < a.columns; ++j) {
    auto column = tail_of(a, j, j);
    const double rest = column.norm();
    const double whole = std::hypot(rest, tail_of(a, j, 0).head(j).norm());
    if (!(rest > tolerance * whole && rest > 1 / kLargestSafe && whole < kLargestSafe)) return {};
    aux[j] = rest;
    // The last row needs no reflection.
    if (j + 1 == a.rows) break;
    const double signed_rest = column[0] < 0 ? -rest : rest;
    column *= 1 / signed_rest;
    aux[j] = 1 + column[0];
    column[0] = -signed_rest;
    reflect(a, j, aux[j], a.middle_columns(j + 1, a.columns - j - 1));
  }
  return aux;
}

void apply_reflections(const MatrixView& vectors, const std::vector<double>& aux,
                       const MatrixView& y, bool transposed) {
  const auto count = static_cast<Size>(aux.size());
  for (Size step = 0; step < count; ++step) {
    const Size j = transposed ? step : count - 1 - step;
    if (aux[j] != 0) reflect(vectors, j, aux[j], y);
  }
}

}  // namespace gpubase::cpu
