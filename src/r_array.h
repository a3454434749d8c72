#pragma once

#include <vector>

#include "core/array.h"
#include "r_call.h"

// Arguments and results that are R vectors or gpu_array objects. R has checked their types.
namespace gpubase::r {

inline bool is_array(SEXP x) { return TYPEOF(x) == S4SXP; }
const Array& array_of(SEXP object);
// `attributes` is a list of dim, dimnames and names.
SEXP make_object(Array array, SEXP attributes);

DType vector_type(SEXP vector);
DType parse_type(const std::string& name);

// Null for NULL.
Expr expression_of(SEXP x);

// The device that `device` names, else that of the arrays among the arguments, else the default.
Backend& choose_backend(SEXP device, const std::vector<SEXP>& arguments);

// `count` elements as a new, unprotected R vector.
SEXP download(const Array& array, Size first, Size count);

}  // namespace gpubase::r
