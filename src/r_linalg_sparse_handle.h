#pragma once

#include "linalg/sparse.h"
#include "r_call.h"

// The `handle` slot of a gpu_sparse: an external pointer that saveRDS() can carry.
namespace gpubase::r {

SEXP make_handle(Sparse matrix);

// Puts the values of a handle that was read from a file back on a device.
const Sparse& sparse_held_by(SEXP handle);

}  // namespace gpubase::r
