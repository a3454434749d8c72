// R saves an external pointer without its address, but with the object that it protects. Ours
// protects an ALTREP raw vector that stands for the saved form of the array, and fetches the values
// only when R writes it. What is read back is an ordinary raw vector behind a null address.

#include "r_handle.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <utility>

#include "core/registry.h"
#include "core/saved_array.h"

namespace gpubase::r {
namespace {

R_altrep_class_t saved_form_class;

const Array& owned_array(SEXP saved_form) {
  const auto* array = static_cast<const Array*>(R_ExternalPtrAddr(R_altrep_data1(saved_form)));
  // A finalizer can reach an array that went in the same collection.
  if (array == nullptr) throw Error(ErrorKind::kInput, "This gpu_array has already been freed.");
  return *array;
}

R_xlen_t saved_length(SEXP saved_form) {
  return R_ExternalPtrAddr(R_altrep_data1(saved_form)) ? saved_size(owned_array(saved_form)) : 0;
}

SEXP fetch_saved_form(SEXP saved_form) {
  BEGIN_RCPP
  return guarded([&] {
    const Rcpp::Shield<SEXP> bytes(allocate_vector(RAWSXP, saved_size(owned_array(saved_form))));
    save_array(owned_array(saved_form), RAW(bytes));
    return static_cast<SEXP>(bytes);
  });
  END_RCPP
}

// Serialisation of version 2 knows no ALTREP and asks for a pointer, so that copy has to be kept.
void* saved_data(SEXP saved_form, Rboolean /*writeable*/) {
  if (R_altrep_data2(saved_form) == R_NilValue) {
    R_set_altrep_data2(saved_form, fetch_saved_form(saved_form));
  }
  return RAW(R_altrep_data2(saved_form));
}

void attach(SEXP handle, Array array) {
  const Rcpp::XPtr<Array> owner(new Array(std::move(array)));
  R_SetExternalPtrProtected(handle, R_new_altrep(saved_form_class, owner, R_NilValue));
  R_SetExternalPtrAddr(handle, owner.get());
}

}  // namespace

SEXP make_handle(Array array) {
  const Rcpp::Shield<SEXP> handle(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  attach(handle, std::move(array));
  return handle;
}

const Array& handle_array(SEXP handle) {
  SEXP saved = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrProtected(handle) : R_NilValue;
  if (TYPEOF(saved) != RAWSXP) {
    throw Error(ErrorKind::kInput, "This gpu_array holds no values. Make one with `gpu_array()`.");
  }
  if (R_ExternalPtrAddr(handle) == nullptr) attach(handle, load_array(RAW(saved), XLENGTH(saved)));
  return owned_array(R_ExternalPtrProtected(handle));
}

}  // namespace gpubase::r

// [[Rcpp::init]]
void register_saved_form(DllInfo* library) {
  using namespace gpubase::r;
  // Files hold this name: never change it.
  saved_form_class = R_make_altraw_class("saved_array", "gpubase", library);
  R_set_altrep_Length_method(saved_form_class, saved_length);
  R_set_altrep_Serialized_state_method(saved_form_class, fetch_saved_form);
  R_set_altrep_Unserialize_method(saved_form_class, [](SEXP, SEXP state) { return state; });
  R_set_altvec_Dataptr_method(saved_form_class, saved_data);
}
