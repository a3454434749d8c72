#include "r_array_labels.h"

#include <R_ext/Altrep.h>
#include <R_ext/Rdynload.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "array/saved_array.h"
#include "r_array.h"
#include "r_array_altrep.h"
#include "runtime/registry.h"

namespace gpubase::r {
namespace {

// docs/saved-objects.md describes the format.
constexpr int kSavedFormat = 3;

// A subclass, "gpu_array", and then the class of the plain vector, for rapply() and the like.
using Names = std::vector<SEXP>;

// Without gpubase, R cannot print an S4 object that has several classes. So the attribute is an
// ALTREP vector, of which R saves only the first string.
R_altrep_class_t attribute_class;
SEXP classes_being_saved = nullptr;

SEXP string_for(const std::string& text) { return PRINTNAME(Rf_install(text.c_str())); }

constexpr std::array kVectorTypes = {REALSXP, INTSXP, LGLSXP, RAWSXP, CPLXSXP};

// A vector, a matrix and an array for each of those types, and last the distances. Files hold the
// names of the subclasses: never change them.
const std::vector<Names>& all_names() {
  static const std::vector<Names> all = [] {
    SEXP ours = string_for("gpu_array");
    SEXP array = string_for("array");
    std::vector<Names> made;
    for (const SEXPTYPE type : kVectorTypes) {
      const std::string element = Rf_type2char(type);
      const std::string name = "gpu_" + element;
      made.push_back({string_for(name), ours, string_for(type == REALSXP ? "numeric" : element)});
      made.push_back({string_for(name + "_matrix"), ours, string_for("matrix"), array});
      made.push_back({string_for(name + "_array"), ours, array});
    }
    made.push_back({string_for("gpu_dist"), ours, string_for("dist")});
    return made;
  }();
  return all;
}

const Names& names_that_fit(SEXP vector) {
  const auto type =
      std::find(kVectorTypes.begin(), kVectorTypes.end(), TYPEOF(vector)) - kVectorTypes.begin();
  const R_xlen_t rank = Rf_xlength(Rf_getAttrib(vector, R_DimSymbol));
  return all_names()[3 * type + (rank == 0 ? 0 : rank == 2 ? 1 : 2)];
}

bool is_one_class(SEXP classes, SEXP name) {
  return XLENGTH(classes) == 1 && STRING_ELT(classes, 0) == name;
}

bool spells(SEXP classes, const Names& names) {
  if (XLENGTH(classes) != static_cast<R_xlen_t>(names.size()))
    return is_one_class(classes, names.front());
  R_xlen_t at = 0;
  return std::all_of(names.begin(), names.end(),
                     [&](SEXP name) { return STRING_ELT(classes, at++) == name; });
}

// It names no package, or an R without gpubase would refuse to compute with the vector.
SEXP class_for(const Names& names, const Label& label) {
  static std::map<std::string, std::map<std::pair<SEXP, DType>, SEXP>> made;
  SEXP& kept = made[label.device_id][{names.front(), label.type}];
  if (kept != nullptr) return kept;
  const Rcpp::Shield<SEXP> strings(Rf_allocVector(STRSXP, static_cast<R_xlen_t>(names.size())));
  for (R_xlen_t i = 0; i < XLENGTH(strings); ++i) SET_STRING_ELT(strings, i, names[i]);
  Rcpp::RObject classes(R_new_altrep(attribute_class, strings, R_NilValue));
  classes.attr("format") = kSavedFormat;
  classes.attr("type") = std::string(type_name(label.type));
  classes.attr("device") = label.device_id;
  R_PreserveObject(classes);
  MARK_NOT_MUTABLE(classes);
  return kept = classes;
}

SEXP recorded(SEXP vector, const char* field) {
  SEXP name = Rf_install(field);
  return Rf_getAttrib(Rf_getAttrib(vector, R_ClassSymbol), name);
}

void set_attributes(SEXP object, SEXP all) {
  protect_unwinding([&] {
    SEXP names = Rf_getAttrib(all, R_NamesSymbol);
    // The others may depend on the dimensions.
    for (const bool is_dim : {true, false}) {
      for (R_xlen_t i = 0; i < XLENGTH(all); ++i) {
        SEXP name = Rf_install(Rf_translateChar(STRING_ELT(names, i)));
        if ((name == R_DimSymbol) == is_dim && VECTOR_ELT(all, i) != R_NilValue) {
          Rf_setAttrib(object, name, VECTOR_ELT(all, i));
        }
      }
    }
    return R_NilValue;
  });
}

// See declare_implicit_classes() in R/array-subclasses.R.
void keep_implicit_classes(SEXP array, const Names& names) {
  // Every new array comes here, so one call serves them all.
  static const auto* const call =
      new Rcpp::RObject(Rf_lang2(Rf_findFun(Rf_install(".class2"), R_BaseEnv), R_NilValue));
  SETCADR(*call, array);
  SEXP classes = Rf_eval(*call, R_BaseEnv);
  SETCADR(*call, R_NilValue);
  for (R_xlen_t i = 0; i < XLENGTH(classes); ++i) {
    if (STRING_ELT(classes, i) == names.back()) return;
  }
  const Rcpp::Function declare =
      Rcpp::Environment::namespace_env("gpubase")["declare_implicit_classes"];
  declare();
}

}  // namespace

bool reports_saving(SEXP vector) {
  return R_altrep_inherits(Rf_getAttrib(vector, R_ClassSymbol), attribute_class) == TRUE;
}

// Rf_inherits() would call back into R.
bool has_array_class(SEXP x) {
  if (Rf_isObject(x) == FALSE) return false;
  SEXP classes = Rf_getAttrib(x, R_ClassSymbol);
  if (R_altrep_inherits(classes, attribute_class)) return true;
  const auto is_spelt = [classes](const Names& names) { return spells(classes, names); };
  return TYPEOF(classes) == STRSXP &&
         (is_one_class(classes, all_names().front()[1]) ||
          std::any_of(all_names().begin(), all_names().end(), is_spelt));
}

Label label_of(SEXP vector) {
  SEXP format = recorded(vector, "format");
  if (format == R_NilValue) {
    return {TYPEOF(vector) == CPLXSXP ? DType::kDouble : vector_type(vector), default_device()};
  }
  require_sound(TYPEOF(format) == INTSXP && XLENGTH(format) == 1, "array");
  require_known(INTEGER_ELT(format, 0) <= kSavedFormat, "array");
  return parse_label(recorded(vector, "type"), recorded(vector, "device"));
}

Label parse_label(SEXP type, SEXP device_id) {
  const auto text_of = [](SEXP field) {
    require_sound(TYPEOF(field) == STRSXP && XLENGTH(field) == 1, "array");
    return CHAR(STRING_ELT(field, 0));
  };
  const std::optional<DType> found = find_type(text_of(type));
  require_sound(found.has_value(), "array");
  return {found.value_or(DType::kDouble), text_of(device_id)};
}

SEXP labelled(SEXP vector, const Label& label, SEXP attributes) {
  const Rcpp::Shield<SEXP> protect(vector);
  if (Rf_xlength(attributes) > 0) set_attributes(vector, attributes);
  const Names* names = &names_that_fit(vector);
  if (Rf_isObject(vector)) {
    SEXP given = Rf_getAttrib(vector, R_ClassSymbol);
    const Names& distances = all_names().back();
    const bool is_dist = is_one_class(given, distances.back()) || spells(given, distances);
    if (is_dist && names == &all_names().front()) {
      names = &distances;
    } else if (!has_array_class(vector)) {
      return recorded(vector, "package") == R_NilValue ? vector : Rf_asS4(vector, TRUE, 0);
    }
  }
  Rf_setAttrib(vector, R_ClassSymbol, class_for(*names, label));
  // Before R 4.3, only S4 objects can have methods for %*%.
  const Rcpp::Shield<SEXP> array(Rf_asS4(vector, TRUE, 0));
  keep_implicit_classes(array, *names);
  return array;
}

}  // namespace gpubase::r

// As for the arrays, the same class is armed again when the package is loaded again.
// [[Rcpp::init]]
void register_attribute_class(DllInfo* library) {
  using namespace gpubase::r;
  static const R_altrep_class_t kind = R_make_altstring_class("classes", "gpubase", library);
  attribute_class = kind;
  R_set_altrep_Serialized_state_method(kind, [](SEXP classes) -> SEXP {
    finish_saving();
    classes_being_saved = classes;
    return nullptr;
  });
  R_set_altrep_Length_method(kind, [](SEXP classes) {
    return classes == classes_being_saved ? R_xlen_t{1} : XLENGTH(R_altrep_data1(classes));
  });
  R_set_altstring_Elt_method(kind, [](SEXP classes, R_xlen_t at) {
    classes_being_saved = nullptr;
    return STRING_ELT(R_altrep_data1(classes), at);
  });
  R_set_altvec_Dataptr_method(kind, [](SEXP classes, Rboolean /*writeable*/) {
    classes_being_saved = nullptr;
    return const_cast<void*>(DATAPTR_RO(R_altrep_data1(classes)));
  });
}
