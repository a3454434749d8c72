#pragma once

#include "array/array.h"
#include "linalg/host_dense.h"

namespace gpubase {

// A small matrix on the device, and back.
inline Array upload_matrix(Device& device, const Matrix& matrix) {
  return store(device, host_vector(matrix.data(), DType::kDouble, matrix.size()));
}

inline Matrix download_matrix(const Array& array, Size rows) {
  Matrix matrix(rows, rows > 0 ? array.length / rows : 0);
  if (array.length > 0) {
    array.device->download(matrix.data(), DType::kDouble, *array.buffer, DType::kDouble, 0,
                           array.length);
  }
  return matrix;
}

}  // namespace gpubase
