#pragma once

#include "r_call.h"

// Opens the arrays that earlier releases saved, as docs/saved-objects.md describes them.
// R/array-old-formats.R has the rest.
namespace gpubase::r {

// An array of format 1 is an S4 object with slots. This vector has its values, and lasts as long.
SEXP vector_of_format_1(SEXP object);
SEXP shape_of_format_1(SEXP object);

// What R read of an ALTREP vector of format 2 becomes an array of today's kind.
SEXP open_format_2(SEXP state, SEXP attributes, bool is_object);

// One that R saved in another way opens as it was, and may stand for a time series or the like.
bool hides_class(SEXP vector);

}  // namespace gpubase::r
