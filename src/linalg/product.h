#pragma once

#include "array/array.h"
#include "exec/team.h"
#include "linalg/backend.h"

namespace gpubase {

// alpha * a %*% b + beta * c, where a is m by k and b is k by n after any transposing.
struct Product {
  DType type;
  Size m;
  Size n;
  Size k;
  Expr a;
  Expr b;
  Expr c;  // may be null
  bool transpose_a;
  bool transpose_b;
  double alpha;
  double beta;
};

// `result` has m * n elements of the product's type.
void compute_product(const Product& product, const Array& result);

// Into the host's memory, from factors that are there too.
void compute_product(const Team& team, const Product& product, double* result);

}  // namespace gpubase
