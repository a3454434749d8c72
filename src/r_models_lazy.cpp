// Vectors of doubles that R code computes when they are first read. The first datum is a list of
// the length and the arguments of compute_element(), which is also what is saved. The second is the
// values, once they are known.

#include <Rcpp/Lightest>
// Altrep.h needs R's types first.
#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

namespace {

R_altrep_class_t lazy_class;
bool is_registered = false;

R_xlen_t length(SEXP vector) {
  return static_cast<R_xlen_t>(Rf_asReal(VECTOR_ELT(R_altrep_data1(vector), 0)));
}

// No C++ object is alive here, since an error in R jumps past it.
SEXP values_of(SEXP vector) {
  if (R_altrep_data2(vector) == R_NilValue) {
    SEXP home = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("gpubase"))));
    SEXP call = PROTECT(Rf_lang2(Rf_install("compute_element"), R_altrep_data1(vector)));
    R_set_altrep_data2(vector, Rf_eval(call, home));
    UNPROTECT(3);
  }
  return R_altrep_data2(vector);
}

SEXP make_lazy(SEXP recipe) { return R_new_altrep(lazy_class, recipe, R_NilValue); }

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_lazy_vector(SEXP recipe, SEXP attributes) {
  const Rcpp::Shield<SEXP> vector(make_lazy(recipe));
  SEXP names = Rf_getAttrib(attributes, R_NamesSymbol);
  for (R_xlen_t i = 0; i < XLENGTH(attributes); ++i) {
    Rf_setAttrib(vector, Rf_installChar(STRING_ELT(names, i)), VECTOR_ELT(attributes, i));
  }
  return vector;
}

// Computes the values now, while the collector is on. Any other object is left alone.
// [[Rcpp::export(rng = false)]]
SEXP cpp_force(SEXP x) {
  if (ALTREP(x) == 0 || !R_altrep_inherits(x, lazy_class)) return x;
  Rcpp::unwindProtect([](void* vector) { return values_of(static_cast<SEXP>(vector)); }, x);
  return x;
}

// R keeps `value` for as long as the environment `owner` lives, and never saves it.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unsaved(SEXP owner, SEXP value) { return R_MakeWeakRef(owner, value, R_NilValue, FALSE); }

// NULL once it has been saved and read.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unsaved_value(SEXP reference) {
  return TYPEOF(reference) == WEAKREFSXP ? R_WeakRefValue(reference) : R_NilValue;
}

// [[Rcpp::init]]
void register_lazy_class(DllInfo* library) {
  // Files hold this name: never change it. As for arrays, a reload arms the same class again.
  if (!is_registered) lazy_class = R_make_altreal_class("lazy_element", "gpubase", library);
  is_registered = true;
  R_set_altrep_Length_method(lazy_class, length);
  // A copy would lose nothing by being plain, but making it would compute the values.
  R_set_altrep_Duplicate_method(lazy_class, [](SEXP vector, Rboolean) {
    return R_altrep_data2(vector) == R_NilValue ? make_lazy(R_altrep_data1(vector)) : nullptr;
  });
  // Values that are known may have been changed since, so those are saved as they are.
  R_set_altrep_Serialized_state_method(lazy_class, [](SEXP vector) {
    return R_altrep_data2(vector) == R_NilValue ? R_altrep_data1(vector) : nullptr;
  });
  R_set_altrep_Unserialize_method(lazy_class, [](SEXP, SEXP recipe) { return make_lazy(recipe); });
  R_set_altvec_Dataptr_method(
      lazy_class, [](SEXP vector, Rboolean) -> void* { return REAL(values_of(vector)); });
  R_set_altvec_Dataptr_or_null_method(lazy_class, [](SEXP vector) -> const void* {
    return R_altrep_data2(vector) == R_NilValue ? nullptr : REAL(R_altrep_data2(vector));
  });
}
