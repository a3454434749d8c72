// The data of a user's function, from one of its runs to the next.

#include "r_array.h"
#include "runtime/registry.h"

using namespace gpubase;

namespace {

// Whether identical() would have to read a device array.
bool has_other_array(SEXP a, SEXP b) {
  if (a == b) return false;
  if (r::is_array(a) || r::is_array(b)) return true;
  if (TYPEOF(a) != VECSXP || TYPEOF(b) != VECSXP || XLENGTH(a) != XLENGTH(b)) return false;
  for (R_xlen_t i = 0; i < XLENGTH(a); ++i) {
    if (has_other_array(VECTOR_ELT(a, i), VECTOR_ELT(b, i))) return true;
  }
  return false;
}

}  // namespace

// As identical(), but a device array equals only itself, and is never read.
// [[Rcpp::export(rng = false)]]
bool cpp_is_unchanged(SEXP a, SEXP b) {
  return !has_other_array(a, b) && R_compute_identical(a, b, IDENT_USE_CLOENV) != FALSE;
}

// A copy of plain numbers on a device, which lasts until it is released.
// [[Rcpp::export(rng = false)]]
SEXP cpp_upload(SEXP x, const std::string& device) {
  return r::guarded([&]() -> SEXP {
    return Rcpp::XPtr<Array>(new Array(store(open_device(device), r::expression_of(x))));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_uploaded_array(SEXP upload, SEXP attributes) {
  return r::guarded(
      [&] { return r::make_object(*Rcpp::XPtr<Array>(upload).checked_get(), attributes); });
}

// [[Rcpp::export(rng = false)]]
void cpp_upload_release(SEXP upload) { Rcpp::XPtr<Array>(upload).release(); }
