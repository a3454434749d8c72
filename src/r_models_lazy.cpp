// Vectors of doubles that R code computes when they are first read. The first datum is a list of
// the length and the arguments of compute_element(). The second is the values, once they are known.

#include <Rcpp/Lightest>
// Altrep.h needs R's types first.
#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

namespace {

R_altrep_class_t lazy_class;
R_altrep_class_t unsaved_class;
bool is_registered = false;

R_xlen_t length(SEXP vector) {
  return static_cast<R_xlen_t>(Rf_asReal(VECTOR_ELT(R_altrep_data1(vector), 0)));
}

// No C++ object is alive here or in the callers, since an error in R jumps past them.
SEXP ask_r(const char* function, SEXP recipe) {
  SEXP home = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("gpubase"))));
  SEXP call = PROTECT(Rf_lang2(Rf_install(function), recipe));
  SEXP answer = Rf_eval(call, home);
  UNPROTECT(3);
  return answer;
}

bool is_unread(SEXP x) {
  return ALTREP(x) != 0 && R_altrep_inherits(x, lazy_class) && R_altrep_data2(x) == R_NilValue;
}

SEXP values_of(SEXP vector) {
  if (is_unread(vector)) {
    R_set_altrep_data2(vector, ask_r("compute_element", R_altrep_data1(vector)));
  }
  return R_altrep_data2(vector);
}

// With a null pointer, R saves the values as a plain vector, which any R can read.
SEXP saved_state(SEXP vector) {
  if (!is_unread(vector)) return nullptr;
  SEXP state = ask_r("saved_element", R_altrep_data1(vector));
  if (TYPEOF(state) == VECSXP) return state;
  R_set_altrep_data2(vector, state);
  return nullptr;
}

SEXP make_lazy(SEXP recipe) { return R_new_altrep(lazy_class, recipe, R_NilValue); }

SEXP open_saved(SEXP /*class*/, SEXP state) {
  SEXP vector = make_lazy(PROTECT(ask_r("opened_element", state)));
  UNPROTECT(1);
  return vector;
}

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
  if (!is_unread(x)) return x;
  Rcpp::unwindProtect([](void* vector) { return values_of(static_cast<SEXP>(vector)); }, x);
  return x;
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_unread(SEXP x) { return is_unread(x); }

// An empty raw vector that holds `value`, which R never saves.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unsaved(SEXP value) { return R_new_altrep(unsaved_class, value, R_NilValue); }

// NULL once it has been saved and read.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unsaved_value(SEXP holder) {
  const bool is_held = ALTREP(holder) != 0 && R_altrep_inherits(holder, unsaved_class);
  return is_held ? R_altrep_data1(holder) : R_NilValue;
}

// [[Rcpp::init]]
void register_lazy_class(DllInfo* library) {
  // Files hold this name: never change it. As for arrays, a reload arms the same class again.
  if (!is_registered) {
    lazy_class = R_make_altreal_class("lazy_element", "gpubase", library);
    unsaved_class = R_make_altraw_class("unsaved", "gpubase", library);
  }
  is_registered = true;
  R_set_altrep_Length_method(unsaved_class, [](SEXP) { return R_xlen_t{0}; });
  R_set_altvec_Dataptr_method(unsaved_class, [](SEXP, Rboolean) -> void* {
    static Rbyte nothing = 0;
    return &nothing;
  });

  R_set_altrep_Length_method(lazy_class, length);
  // A copy would lose nothing by being plain, but making it would compute the values.
  R_set_altrep_Duplicate_method(lazy_class, [](SEXP vector, Rboolean) {
    return R_altrep_data2(vector) == R_NilValue ? make_lazy(R_altrep_data1(vector)) : nullptr;
  });
  R_set_altrep_Serialized_state_method(lazy_class, saved_state);
  R_set_altrep_Unserialize_method(lazy_class, open_saved);
  R_set_altvec_Dataptr_method(
      lazy_class, [](SEXP vector, Rboolean) -> void* { return REAL(values_of(vector)); });
  R_set_altvec_Dataptr_or_null_method(lazy_class, [](SEXP vector) -> const void* {
    return R_altrep_data2(vector) == R_NilValue ? nullptr : REAL(R_altrep_data2(vector));
  });
}
