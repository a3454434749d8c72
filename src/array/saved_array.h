#pragma once

#include "array/array.h"
#include "linalg/sparse.h"

// Arrays and sparse matrices as bytes, in the formats that docs/saved-objects.md describes. They
// load on the device that they were saved from, or the default one if this machine has no such.
namespace gpubase {

Size saved_size(DType type, Size length);
void save_array(const Array& array, unsigned char* bytes);
Array load_array(const unsigned char* bytes, Size size);

Size saved_size(const Sparse& matrix);
void save_sparse(const Sparse& matrix, unsigned char* bytes);
Sparse load_sparse(const unsigned char* bytes, Size size);

}  // namespace gpubase
