#pragma once

#include "linalg/sparse.h"

// As array/saved_array.h, for sparse matrices.
namespace gpubase {

Size saved_size(const Sparse& matrix);
void save_sparse(const Sparse& matrix, unsigned char* bytes);
Sparse load_sparse(const unsigned char* bytes, Size size);

}  // namespace gpubase
