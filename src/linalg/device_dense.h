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

inline Array upload_vector(Device& device, const Vector& vector) {
  return store(device, host_vector(vector.data(), DType::kDouble, vector.size()));
}

Vector download_vector(Device& device, const Expr& values);

// NaN if any value is.
double device_sum(Device& device, const Expr& values);

// With matrices of so many `rows` on a device: tall * small, and a' * b. They may have no columns.
Array tall_times(const Array& tall, Size rows, const Matrix& small);
Matrix tall_cross_product(const Array& a, const Array& b, Size rows);

}  // namespace gpubase
