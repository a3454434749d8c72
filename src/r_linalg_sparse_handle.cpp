// R saves an external pointer without its address, but with the object that it protects. Ours
// protects an ALTREP raw vector that stands for the saved form of the matrix, and fetches the
// values only when R writes it. What is read back is an ordinary raw vector behind a null address.

#include "r_linalg_sparse_handle.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <utility>

#include "linalg/saved_sparse.h"

namespace gpubase::r {
namespace {

R_altrep_class_t saved_form_class;

// Of the owner, so that no other pointer is taken for a handle.
SEXP owner_tag() { return Rf_install("gpu_sparse"); }

const Sparse* address(SEXP saved_form) {
  return static_cast<const Sparse*>(R_ExternalPtrAddr(R_altrep_data1(saved_form)));
}

const Sparse& owned(SEXP saved_form) {
  // A finalizer can reach an object that went in the same collection.
  if (address(saved_form) == nullptr) {
    throw Error(ErrorKind::kInput, "This gpu_sparse has already been freed.");
  }
  return *address(saved_form);
}

R_xlen_t saved_length(SEXP saved_form) {
  return address(saved_form) != nullptr ? saved_size(*address(saved_form)) : 0;
}

SEXP fetch_saved_form(SEXP saved_form) {
  BEGIN_RCPP
  return guarded([&] {
    const Rcpp::Shield<SEXP> bytes(allocate_vector(RAWSXP, saved_length(saved_form)));
    save_sparse(owned(saved_form), RAW(bytes));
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

void free_owned(SEXP owner) {
  delete static_cast<Sparse*>(R_ExternalPtrAddr(owner));
  R_ClearExternalPtr(owner);
}

void attach(SEXP handle, Sparse matrix) {
  const Rcpp::Shield<SEXP> owner(R_MakeExternalPtr(nullptr, owner_tag(), R_NilValue));
  R_RegisterCFinalizer(owner, free_owned);
  R_SetExternalPtrAddr(owner, new Sparse(std::move(matrix)));
  R_SetExternalPtrProtected(handle, R_new_altrep(saved_form_class, owner, R_NilValue));
  R_SetExternalPtrAddr(handle, R_ExternalPtrAddr(owner));
}

}  // namespace

SEXP make_handle(Sparse matrix) {
  const Rcpp::Shield<SEXP> handle(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  attach(handle, std::move(matrix));
  return handle;
}

const Sparse& sparse_held_by(SEXP handle) {
  SEXP saved = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrProtected(handle) : R_NilValue;
  const bool is_open = TYPEOF(saved) == RAWSXP && R_ExternalPtrAddr(handle) != nullptr;
  if (is_open ? ALTREP(saved) == 0 || R_ExternalPtrTag(R_altrep_data1(saved)) != owner_tag()
              : TYPEOF(saved) != RAWSXP) {
    throw Error(ErrorKind::kInput,
                "This gpu_sparse holds no values. Make one with `gpu_sparse()`.");
  }
  if (!is_open) {
    attach(handle, load_sparse(RAW(saved), XLENGTH(saved)));
  } else if (!R_altrep_inherits(saved, saved_form_class)) {
    // R disarms a class when it unloads the library, and makes a new one when it loads it again.
    R_SetExternalPtrProtected(handle,
                              R_new_altrep(saved_form_class, R_altrep_data1(saved), R_NilValue));
  }
  return owned(R_ExternalPtrProtected(handle));
}

}  // namespace gpubase::r

// [[Rcpp::init]]
void register_saved_form(DllInfo* library) {
  using namespace gpubase::r;
  // Files hold this name: never change it.
  saved_form_class = R_make_altraw_class("saved_sparse", "gpubase", library);
  R_set_altrep_Length_method(saved_form_class, saved_length);
  R_set_altrep_Serialized_state_method(saved_form_class, fetch_saved_form);
  R_set_altrep_Unserialize_method(saved_form_class, [](SEXP, SEXP state) { return state; });
  R_set_altvec_Dataptr_method(saved_form_class, saved_data);
}
