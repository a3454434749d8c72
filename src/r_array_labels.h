#pragma once

#include <string>

#include "r_call.h"
#include "runtime/types.h"

// The class attribute of an array. It names a subclass of gpu_array, as R/array-subclasses.R
// defines them, and records the element type and the device. So a plain vector that has it, because
// R copied it there or read it from a file, still knows both.
namespace gpubase::r {

struct Label {
  DType type;
  std::string device_id;
};

bool has_array_class(SEXP x);

// What the class of such a vector records. An older class gives its own type on the default device.
Label label_of(SEXP vector);
Label parse_label(SEXP type, SEXP device_id);

// Gives a new vector `attributes`, a named list or NULL, and the class that fits it. If they have a
// class that the device's methods do not know, the vector gets that, and is no gpu_array.
SEXP labelled(SEXP vector, const Label& label, SEXP attributes);

// Whether R will call finish_saving() when it has written the values of this vector.
bool reports_saving(SEXP vector);

}  // namespace gpubase::r
