#pragma once

#include "core/array.h"
#include "r_call.h"

// The `handle` slot of a gpu_array: an external pointer that saveRDS() and its kin can carry.
namespace gpubase::r {

SEXP make_handle(Array array);

// Puts the values of a handle that was read from a file back on a device.
const Array& handle_array(SEXP handle);

}  // namespace gpubase::r
