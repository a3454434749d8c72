// R saves an external pointer without its address, but with the object that it protects. Ours
// protects an ALTREP raw vector that stands for the saved form of the object, and fetches the
// values only when R writes it. What is read back is an ordinary raw vector behind a null address.

#include "r_array_handle.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <utility>

#include "array/saved_array.h"
#include "linalg/saved_sparse.h"
#include "runtime/registry.h"

namespace gpubase::r {
namespace {

Size size_when_saved(const Array& array) { return saved_size(array.type, array.length); }
Size size_when_saved(const Sparse& matrix) { return saved_size(matrix); }

void save(const Array& array, Rbyte* bytes) { save_array(array, bytes); }
void save(const Sparse& matrix, Rbyte* bytes) { save_sparse(matrix, bytes); }

template <class Value>
struct Handle {
  static inline R_altrep_class_t saved_form_class;
  static inline std::string class_name;
  // Of the owner, so that one class's handle is never taken for the other's.
  static inline SEXP tag;

  static const Value* address(SEXP saved_form) {
    return static_cast<const Value*>(R_ExternalPtrAddr(R_altrep_data1(saved_form)));
  }

  static const Value& owned(SEXP saved_form) {
    // A finalizer can reach an object that went in the same collection.
    if (address(saved_form) == nullptr) {
      throw Error(ErrorKind::kInput, "This " + class_name + " has already been freed.");
    }
    return *address(saved_form);
  }

  static R_xlen_t saved_length(SEXP saved_form) {
    return address(saved_form) != nullptr ? size_when_saved(*address(saved_form)) : 0;
  }

  static SEXP fetch_saved_form(SEXP saved_form) {
    BEGIN_RCPP
    return guarded([&] {
      const Rcpp::Shield<SEXP> bytes(allocate_vector(RAWSXP, saved_length(saved_form)));
      save(owned(saved_form), RAW(bytes));
      return static_cast<SEXP>(bytes);
    });
    END_RCPP
  }

  // Serialisation of version 2 knows no ALTREP and asks for a pointer, so that copy has to be kept.
  static void* saved_data(SEXP saved_form, Rboolean /*writeable*/) {
    if (R_altrep_data2(saved_form) == R_NilValue) {
      R_set_altrep_data2(saved_form, fetch_saved_form(saved_form));
    }
    return RAW(R_altrep_data2(saved_form));
  }

  static void free_owned(SEXP owner) {
    delete static_cast<Value*>(R_ExternalPtrAddr(owner));
    R_ClearExternalPtr(owner);
  }

  static void attach(SEXP handle, Value value) {
    const Rcpp::Shield<SEXP> owner(R_MakeExternalPtr(nullptr, tag, R_NilValue));
    R_RegisterCFinalizer(owner, free_owned);
    R_SetExternalPtrAddr(owner, new Value(std::move(value)));
    R_SetExternalPtrProtected(handle, R_new_altrep(saved_form_class, owner, R_NilValue));
    R_SetExternalPtrAddr(handle, R_ExternalPtrAddr(owner));
  }

  static SEXP make(Value value) {
    const Rcpp::Shield<SEXP> handle(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
    attach(handle, std::move(value));
    return handle;
  }

  static const Value& open(SEXP handle, Value (*load)(const Rbyte*, Size)) {
    SEXP saved = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrProtected(handle) : R_NilValue;
    const bool is_open = TYPEOF(saved) == RAWSXP && R_ExternalPtrAddr(handle) != nullptr;
    if (is_open ? ALTREP(saved) == 0 || R_ExternalPtrTag(R_altrep_data1(saved)) != tag
                : TYPEOF(saved) != RAWSXP) {
      throw Error(ErrorKind::kInput,
                  "This " + class_name + " holds no values. Make one with `" + class_name + "()`.");
    }
    if (!is_open) {
      attach(handle, load(RAW(saved), XLENGTH(saved)));
    } else if (!R_altrep_inherits(saved, saved_form_class)) {
      // R disarms a class when it unloads the library, and makes a new one when it loads it again.
      R_SetExternalPtrProtected(handle,
                                R_new_altrep(saved_form_class, R_altrep_data1(saved), R_NilValue));
    }
    return owned(R_ExternalPtrProtected(handle));
  }

  static void register_class(const char* name, const char* saved_name, DllInfo* library) {
    class_name = name;
    tag = Rf_install(name);
    saved_form_class = R_make_altraw_class(saved_name, "gpubase", library);
    R_set_altrep_Length_method(saved_form_class, saved_length);
    R_set_altrep_Serialized_state_method(saved_form_class, fetch_saved_form);
    R_set_altrep_Unserialize_method(saved_form_class, [](SEXP, SEXP state) { return state; });
    R_set_altvec_Dataptr_method(saved_form_class, saved_data);
  }
};

}  // namespace

SEXP make_handle(Sparse matrix) { return Handle<Sparse>::make(std::move(matrix)); }

const Array& array_held_by(SEXP handle) { return Handle<Array>::open(handle, load_array); }
const Sparse& sparse_held_by(SEXP handle) { return Handle<Sparse>::open(handle, load_sparse); }

}  // namespace gpubase::r

// [[Rcpp::init]]
void register_saved_form(DllInfo* library) {
  using namespace gpubase;
  // Files hold the second names: never change them.
  r::Handle<Array>::register_class("gpu_array", "saved_array", library);
  r::Handle<Sparse>::register_class("gpu_sparse", "saved_sparse", library);
}
