#pragma once

#include "core/backend.h"
#include "r_call.h"

// The `handle` slot of a gpu_array: an external pointer that saveRDS() and its kin can carry.
namespace gpubase::r {

// An array whose values may be pending.
struct Held {
  Backend* backend;
  Expr values;
};

SEXP make_handle(Held held);

// Puts the values of a handle that was read from a file back on a device.
const Held& held_by(SEXP handle);

}  // namespace gpubase::r
