#pragma once

#include "linalg/sparse.h"
#include "r_call.h"

// The `handle` slot of a gpu_array or gpu_sparse: an external pointer that saveRDS() can carry.
namespace gpubase::r {

// An array whose values may be pending.
struct Held {
  Device* device;
  Expr values;
};

SEXP make_handle(Held held);
SEXP make_handle(Sparse matrix);

// These put the values of a handle that was read from a file back on a device.
const Held& held_by(SEXP handle);
const Sparse& sparse_held_by(SEXP handle);

}  // namespace gpubase::r
