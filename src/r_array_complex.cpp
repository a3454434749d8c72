// A complex array is an ALTREP vector in front of two real arrays. Once R has had a pointer to its
// values, that copy is the truth. R saves it as it saves any complex vector.

#include "r_array.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "r_array_altrep.h"

using namespace gpubase;

namespace {

struct Parts {
  std::array<std::shared_ptr<Values>, 2> values;
  std::atomic<Rcomplex*> copy{nullptr};
  std::unique_ptr<Rcomplex[]> memory_of_thread{};
};

R_altrep_class_t complex_class;
bool has_class = false;

Parts* parts_of(SEXP vector) {
  return static_cast<Parts*>(R_ExternalPtrAddr(R_altrep_data1(vector)));
}

SEXP make_complex(const std::array<std::shared_ptr<Values>, 2>& values) {
  const Rcpp::Shield<SEXP> owner(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(owner, [](SEXP pointer) {
    delete static_cast<Parts*>(R_ExternalPtrAddr(pointer));
    R_ClearExternalPtr(pointer);
  });
  R_SetExternalPtrAddr(owner, new Parts{values});
  return R_new_altrep(complex_class, owner, R_NilValue);
}

R_xlen_t length(SEXP vector) {
  return parts_of(vector) != nullptr ? parts_of(vector)->values[0]->length() : 0;
}

void make_copy(SEXP vector, bool may_call_r) {
  Parts* parts = parts_of(vector);
  if (parts == nullptr) throw Error(ErrorKind::kInput, "This gpu_array has already been freed.");
  const Size count = length(vector);
  if (may_call_r) r::announce_copy(count * Size{sizeof(Rcomplex)});
  if (parts->copy != nullptr) return;
  if (may_call_r) {
    R_set_altrep_data2(vector, r::allocate_vector(CPLXSXP, count));
  } else {
    parts->memory_of_thread = std::make_unique<Rcomplex[]>(count);
  }
  Rcomplex* copy = may_call_r ? COMPLEX(R_altrep_data2(vector)) : parts->memory_of_thread.get();
  std::vector<double> part(count);
  for (const int k : {0, 1}) {
    if (count > 0) parts->values[k]->read(0, count, part.data(), DType::kDouble);
    for (Size i = 0; i < count; ++i) (k == 0 ? copy[i].r : copy[i].i) = part[i];
  }
  parts->copy = copy;
}

const void* pointer_or_null(SEXP vector) {
  if (r::answers_probe(vector)) return vector;
  const Parts* parts = parts_of(vector);
  return parts != nullptr ? parts->copy.load() : nullptr;
}

void* pointer(SEXP vector, Rboolean /*writeable*/) {
  const bool is_ready = pointer_or_null(vector) != nullptr ||
                        r::serve_reader([&](bool may_call_r) { make_copy(vector, may_call_r); });
  // The thread will read whatever it gets.
  return is_ready ? parts_of(vector)->copy.load()
                  : std::calloc(length(vector) + 1, sizeof(Rcomplex));
}

// With null, R copies the values itself.
SEXP duplicate(SEXP vector, Rboolean /*deep*/) {
  const Parts* parts = parts_of(vector);
  return parts != nullptr && parts->copy == nullptr ? make_complex(parts->values) : nullptr;
}

}  // namespace

// The parts are arrays of one real type and one length.
// [[Rcpp::export(rng = false)]]
SEXP cpp_complex(SEXP real, SEXP imaginary, SEXP attributes) {
  return r::guarded([&] {
    Device& device = r::choose_device(R_NilValue, {real, imaginary});
    if (r::length_of(real) != r::length_of(imaginary))
      throw Error(ErrorKind::kInput, "The parts of a complex array differ in length.");
    const r::Label label{r::type_of(real), device.info().id};
    return r::labelled(make_complex({r::values_in(real), r::values_in(imaginary)}), label,
                       attributes);
  });
}

// NULL unless the device surely has the values.
// [[Rcpp::export(rng = false)]]
SEXP cpp_complex_parts(SEXP x) {
  return r::guarded([&]() -> SEXP {
    SEXP vector = TYPEOF(x) == CPLXSXP ? r::vector_behind(x) : nullptr;
    const Parts* parts = vector != nullptr ? parts_of(vector) : nullptr;
    if (parts == nullptr || parts->copy != nullptr) return R_NilValue;
    const Rcpp::Shield<SEXP> both(Rf_allocVector(VECSXP, 2));
    for (const int k : {0, 1}) SET_VECTOR_ELT(both, k, r::make_object(parts->values[k]));
    return both;
  });
}

// As for the other arrays, the same class is armed again when the package is loaded again.
// [[Rcpp::init]]
void register_complex_class(DllInfo* library) {
  if (!std::exchange(has_class, true))
    complex_class = R_make_altcomplex_class("gpu_complex", "gpubase", library);
  R_set_altrep_Length_method(complex_class, length);
  R_set_altrep_Duplicate_method(complex_class, duplicate);
  R_set_altvec_Dataptr_method(complex_class, pointer);
  R_set_altvec_Dataptr_or_null_method(complex_class, pointer_or_null);
}
