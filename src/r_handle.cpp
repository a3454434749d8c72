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

const Held& owned_array(SEXP saved_form) {
  const auto* array = static_cast<const Held*>(R_ExternalPtrAddr(R_altrep_data1(saved_form)));
  // A finalizer can reach an array that went in the same collection.
  if (array == nullptr) throw Error(ErrorKind::kInput, "This gpu_array has already been freed.");
  return *array;
}

R_xlen_t saved_length(SEXP saved_form) {
  if (R_ExternalPtrAddr(R_altrep_data1(saved_form)) == nullptr) return 0;
  const Node& values = *owned_array(saved_form).values;
  return saved_size(values.type, values.length);
}

SEXP fetch_saved_form(SEXP saved_form) {
  BEGIN_RCPP
  return guarded([&] {
    const Held& held = owned_array(saved_form);
    const Array array = store(*held.backend, held.values);
    const Rcpp::Shield<SEXP> bytes(allocate_vector(RAWSXP, saved_length(saved_form)));
    save_array(array, RAW(bytes));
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

void free_held(SEXP owner) {
  delete static_cast<Held*>(R_ExternalPtrAddr(owner));
  R_ClearExternalPtr(owner);
}

void attach(SEXP handle, Held held) {
  const Rcpp::Shield<SEXP> owner(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(owner, free_held);
  R_SetExternalPtrAddr(owner, new Held(std::move(held)));
  R_SetExternalPtrProtected(handle, R_new_altrep(saved_form_class, owner, R_NilValue));
  R_SetExternalPtrAddr(handle, R_ExternalPtrAddr(owner));
}

}  // namespace

SEXP make_handle(Held held) {
  const Rcpp::Shield<SEXP> handle(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  attach(handle, std::move(held));
  return handle;
}

const Held& held_by(SEXP handle) {
  SEXP saved = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrProtected(handle) : R_NilValue;
  if (TYPEOF(saved) != RAWSXP) {
    throw Error(ErrorKind::kInput, "This gpu_array holds no values. Make one with `gpu_array()`.");
  }
  if (R_ExternalPtrAddr(handle) == nullptr) {
    const Array array = load_array(RAW(saved), XLENGTH(saved));
    attach(handle, {array.backend, array.expression()});
  }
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
