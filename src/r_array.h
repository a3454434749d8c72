#pragma once

#include <vector>

#include "array/array.h"
#include "exec/team.h"
#include "r_array_handle.h"

// Arguments and results that are R vectors or gpu_array objects. R has checked their types.
namespace gpubase::r {

inline bool is_array(SEXP x) { return TYPEOF(x) == S4SXP; }
// identical() takes any two handles fresh from a file for the same, so each object has its own id.
SEXP next_id();
// For an object that R code has not checked. Rf_inherits() would call back into R.
bool is_our_array(SEXP x);
const Held& held_in(SEXP object);
// Null for an object of another class.
SEXP shape_of(SEXP object);
// Computes the values if they are pending.
Array array_of(SEXP object);
// `shape` is a list of dim, dimnames and names, or NULL.
SEXP make_object(Device& device, Expr values, SEXP shape = R_NilValue);
SEXP make_object(const Array& array, SEXP shape = R_NilValue);

DType vector_type(SEXP vector);
DType parse_type(const std::string& name);
// A length or position that R has computed.
Size to_size(double number);

// Null for NULL.
Expr expression_of(SEXP x);

// The same, to outlive the call: one R number is a scalar, and more are copied to the device.
Expr operand_of(Device& device, SEXP x);
std::vector<Expr> operands_of(Device& device, const std::vector<SEXP>& arguments);

// The device that `device` names, else that of the arrays among the arguments, else the default.
Device& choose_device(SEXP device_id, const std::vector<SEXP>& arguments);

// The same where `device` may name several, which then share values from R's memory.
Team choose_team(SEXP device_id, const std::vector<SEXP>& arguments);

std::vector<SEXP> elements_of(SEXP list);

// `count` elements as a new, unprotected R vector.
SEXP download(const Array& array, Size first, Size count);

}  // namespace gpubase::r
