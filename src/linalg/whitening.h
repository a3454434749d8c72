#pragma once

#include <optional>
#include <vector>

#include "linalg/host_dense.h"
#include "runtime/device.h"

// Makes columns orthonormal from their cross-product. Large steps go to `device`, unless it is
// null.
namespace gpubase {

// The upper triangular U with U' gram U = I, unless `gram` is too ill-conditioned to give it to
// about eight digits.
std::optional<Matrix> whitener(const Matrix& gram, Device* device);

struct Orthogonalisation {
  // Upper triangular. Its columns combine the old ones into new ones that are nearer orthonormal.
  Matrix rotation;
  // Columns whose distance from those before them is surely at most their threshold.
  std::vector<Size> dependent;
};

// One round of Gram-Schmidt, in order, on columns of which only the cross-product is known.
Orthogonalisation orthogonalise(const Matrix& gram, const Vector& thresholds, Device* device);

// Leaves the columns that are well apart from those before them as they are.
Matrix sparing(Matrix rotation, const Matrix& gram);

}  // namespace gpubase
