// Which function a name means. identical() would take longer than a small step does.

#include "r_call.h"

// Whether the symbol, unless it is NULL, means this very function in the environment.
// [[Rcpp::export(rng = false)]]
bool cpp_still_means(SEXP symbol, SEXP environment, SEXP f) {
  return Rf_eval(symbol, environment) == f;
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_base_name_of(SEXP f, SEXP names) {
  for (R_xlen_t i = 0; i < XLENGTH(names); ++i) {
    SEXP own = Rf_findFun(Rf_installChar(STRING_ELT(names, i)), R_BaseEnv);
    if (R_compute_identical(f, own, IDENT_USE_CLOENV) == TRUE)
      return Rf_ScalarString(STRING_ELT(names, i));
  }
  return R_NilValue;
}
