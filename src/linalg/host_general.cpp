// The rest of host_dense.h, which is for matrices that need not be positive definite.

#include <cmath>

#include "linalg/host_dense.h"

namespace gpubase {

std::optional<Matrix> solve_general(const Matrix& a, const Matrix& b, double least_rcond) {
  const Eigen::PartialPivLU<Matrix> factors(a);
  if (least_rcond > 0) {
    const bool is_singular = (factors.matrixLU().diagonal().array() == 0).any();
    if (is_singular || !(factors.rcond() >= least_rcond)) return std::nullopt;
  }
  return Matrix(factors.solve(b));
}

Determinant determinant_of(const Matrix& a) {
  const Eigen::PartialPivLU<Matrix> factors(a);
  Determinant found{0, static_cast<double>(factors.permutationP().determinant())};
  for (Size j = 0; j < a.rows(); ++j) {
    const double pivot = factors.matrixLU()(j, j);
    found.log_size += std::log(std::abs(pivot));
    if (pivot < 0) found.sign = -found.sign;
  }
  return found;
}

Spectrum symmetric_eigen(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
  return {solver.eigenvalues(), solver.eigenvectors()};
}

}  // namespace gpubase
