#pragma once

#include "linalg/sparse.h"
#include "r_call.h"

// The `handle` slot of a gpu_sparse, or of a gpu_array of format 1: an external pointer that
// saveRDS() can carry.
namespace gpubase::r {

SEXP make_handle(Sparse matrix);

// These put the values of a handle that was read from a file back on a device.
const Array& array_held_by(SEXP handle);
const Sparse& sparse_held_by(SEXP handle);

}  // namespace gpubase::r
