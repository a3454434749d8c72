#pragma once

#include "r_array_contents.h"

// R vectors whose elements are on a device. They have no attributes of their own.
namespace gpubase::r {

SEXP make_vector(std::shared_ptr<Values> values);

// The vector that `x` is, or that R has wrapped to give it other attributes. Null if there is none.
SEXP vector_behind(SEXP x);

Contents& contents_of(SEXP vector);

}  // namespace gpubase::r
