#include "stats/product.h"

#include <vector>

namespace gpubase {
namespace {

MatrixView view_of(const Array& values, Size rows, Size columns, bool transposed) {
  // A vector is the same either way, and libraries are quicker when told so.
  if (!transposed || rows == 1 || columns == 1) {
    return MatrixView::dense(*values.buffer, rows, columns);
  }
  // NOLINTNEXTLINE(readability-suspicious-call-argument): it is stored the other way round.
  return MatrixView::dense(*values.buffer, columns, rows).transpose();
}

}  // namespace

void compute_product(const Product& product, const Array& result) {
  if (result.length == 0) return;
  Backend& backend = *result.backend;
  const DType type = product.type;
  if (product.k == 0) {
    const std::vector<float> zeros(result.length);
    backend.upload(*result.buffer, type, zeros.data(), DType::kFloat, result.length);
  } else {
    const Array a = borrow(backend, cast(product.a, type));
    const Array b = product.b == product.a ? a : borrow(backend, cast(product.b, type));
    backend.multiply(type, view_of(a, product.m, product.k, product.transpose_a),
                     view_of(b, product.k, product.n, product.transpose_b), *result.buffer);
  }

  // BLAS skips a term whose factor is 0, and with it any NA. The evaluator follows the formula.
  if (product.alpha == 1 && !product.c) return;
  Expr whole = scalar(product.alpha, type) * result.expression();
  if (product.c) {
    const Expr c =
        product.c->type == type ? product.c : borrow(backend, cast(product.c, type)).expression();
    whole = whole + scalar(product.beta, type) * c;
  }
  backend.evaluate(whole, *result.buffer);
}

}  // namespace gpubase
