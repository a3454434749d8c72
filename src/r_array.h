#pragma once

#include <optional>
#include <vector>

#include "array/values.h"
#include "exec/choice.h"
#include "exec/team.h"
#include "r_call.h"

// Arguments and results that are R vectors or gpu_array objects. R has checked their types.
namespace gpubase::r {

// An array whose values may be pending.
struct Held {
  Device* device;
  Expr values;
};

// A gpu_array is a vector of r_array_altrep.h, a plain vector that has the class from a file or
// from R's own code, or an object of r_array_old_formats.h. These functions take any of them.
bool is_array(SEXP x);
Device& home_of(SEXP object);
bool is_only_on_device(SEXP object);
DType type_of(SEXP object);
Size length_of(SEXP object);
// A list of those of dim, dimnames and names that it has.
SEXP shape_of(SEXP object);
// These may upload the values.
std::shared_ptr<Values> values_in(SEXP object);
Held held_in(SEXP object);
// Computes the values if they are pending.
Array array_of(SEXP object);

// `attributes` is a named list, or NULL.
SEXP make_object(std::shared_ptr<Values> values, SEXP attributes = R_NilValue);
SEXP make_object(Device& device, Expr values, SEXP attributes = R_NilValue);
SEXP make_object(const Array& array, SEXP attributes = R_NilValue);

bool is_number_vector(SEXP x);
DType vector_type(SEXP vector);
std::optional<DType> find_type(std::string_view name);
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

// The same where `device` may name several, which then share values from R's memory. Under
// "auto", those go to the device that is quickest for the job.
Team choose_team(SEXP device_id, const std::vector<SEXP>& arguments, const Job& job);

std::vector<SEXP> elements_of(SEXP list);

// Elements of a gpu_array in R's own type, from wherever they are.
void read_values(SEXP object, Size first, Size count, void* to);

// `count` elements as a new, unprotected R vector.
SEXP download(const Array& array, Size first, Size count);

}  // namespace gpubase::r
