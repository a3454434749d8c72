#include "linalg/device_dense.h"

#include <cmath>

#include "linalg/backend.h"

namespace gpubase {

Vector download_vector(Device& device, const Expr& values) {
  const Array stored = store(device, values);
  Vector found(stored.length);
  if (stored.length > 0)
    device.download(found.data(), kDouble, *stored.buffer, kDouble, 0, stored.length);
  return found;
}

double device_sum(Device& device, const Expr& values) {
  const Summary found = device.arrays().reduce({{values, Statistic::kTotal}}).front();
  return found.missing != 0 ? std::nan("") : found.total.value();
}

Array tall_times(const Array& tall, Size rows, const Matrix& small) {
  Device& device = *tall.device;
  if (small.size() == 0) return copy(device, scalar(0, kDouble, rows * small.cols()));
  const Array right = upload_matrix(device, small);
  Array product = allocate_array(device, kDouble, rows * small.cols());
  device.linalg().multiply(kDouble, MatrixView::dense(*tall.buffer, rows, small.rows()),
                           MatrixView::dense(*right.buffer, small.rows(), small.cols()),
                           *product.buffer);
  return product;
}

Matrix tall_cross_product(const Array& a, const Array& b, Size rows) {
  const Size height = a.length / rows;
  const Size width = b.length / rows;
  if (height * width == 0) return Matrix::Zero(height, width);
  const Array product = allocate_array(*a.device, kDouble, height * width);
  a.device->linalg().multiply(kDouble, MatrixView::dense(*a.buffer, rows, height).transpose(),
                              MatrixView::dense(*b.buffer, rows, width), *product.buffer);
  return download_matrix(product, height);
}

}  // namespace gpubase
