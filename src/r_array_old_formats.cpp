#include "r_array_old_formats.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include "array/ops.h"
#include "array/saved_array.h"
#include "r_array_altrep.h"

namespace gpubase::r {
namespace {

SEXP vector_from_bytes(SEXP bytes) {
  constexpr Magic kMagic = {'g', 'p', 'u', 'b', 'a', 's', 'e', '\0'};
  const Header header = read_header(kMagic, "array", RAW(bytes), XLENGTH(bytes));
  const auto type = static_cast<DType>(header.type);
  require_sound(kHeaderBytes + header.length * size_of(type) == XLENGTH(bytes), "array");
  const Rcpp::Shield<SEXP> values(allocate_vector(sexp_type(type), header.length));
  convert(data_of(values), host_type(type), RAW(bytes) + kHeaderBytes, type, header.length);
  return make_vector(values, {type, header.device.data()});
}

}  // namespace

// The handle keeps the bytes, so that R can save the object again as it was.
SEXP vector_of_format_1(SEXP object) {
  SEXP handle = Rf_getAttrib(object, Rf_install("handle"));
  SEXP bytes = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrProtected(handle) : R_NilValue;
  require_sound(TYPEOF(bytes) == RAWSXP && ALTREP(bytes) == 0, "array");
  if (R_ExternalPtrAddr(handle) == nullptr) {
    const Rcpp::Shield<SEXP> vector(vector_from_bytes(bytes));
    R_MakeWeakRefC(handle, vector, R_ClearExternalPtr, FALSE);
    R_SetExternalPtrAddr(handle, vector);
  }
  return static_cast<SEXP>(R_ExternalPtrAddr(handle));
}

SEXP shape_of_format_1(SEXP object) { return Rf_getAttrib(object, Rf_install("attributes")); }

SEXP open_format_2(SEXP state, SEXP attributes, bool is_object) {
  enum Field : std::uint8_t { kFormat, kType, kDevice, kValues, kFields };
  require_sound(TYPEOF(state) == VECSXP && XLENGTH(state) == kFields, "array");
  const Label label = parse_label(VECTOR_ELT(state, kType), VECTOR_ELT(state, kDevice));
  SEXP values = VECTOR_ELT(state, kValues);
  require_sound(TYPEOF(values) == static_cast<int>(sexp_type(label.type)), "array");
  const Rcpp::Function upgraded =
      Rcpp::Environment::namespace_env("gpubase")["upgraded_attributes"];
  const Rcpp::Shield<SEXP> all(upgraded(attributes));
  const Rcpp::Shield<SEXP> vector(labelled(make_vector(values, label), label, all));
  if (is_object) return vector;
  Rf_setAttrib(vector, R_ClassSymbol, R_NilValue);
  return Rf_asS4(vector, FALSE, 0);
}

bool hides_class(SEXP vector) {
  static SEXP hidden = Rf_install("gpubase:class");
  return Rf_getAttrib(vector, hidden) != R_NilValue;
}

}  // namespace gpubase::r

// [[Rcpp::init]]
void register_format_1(DllInfo* library) {
  // The bytes were saved as an ALTREP vector of this class.
  R_set_altrep_Unserialize_method(R_make_altraw_class("saved_array", "gpubase", library),
                                  [](SEXP, SEXP bytes) { return bytes; });
}
