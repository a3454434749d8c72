// How a piece of R code uses its names, for gpu_accelerate().

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "r_call.h"

namespace {

using Names = std::set<SEXP>;

SEXP strings_of(const Names& names) {
  SEXP strings = Rf_allocVector(STRSXP, static_cast<R_xlen_t>(names.size()));
  R_xlen_t at = 0;
  for (SEXP name : names) SET_STRING_ELT(strings, at++, name);
  return strings;
}

// Null unless the code is a name or one string.
SEXP name_in(SEXP code) {
  if (TYPEOF(code) == SYMSXP) return code == R_MissingArg ? nullptr : PRINTNAME(code);
  const bool is_string = TYPEOF(code) == STRSXP && XLENGTH(code) == 1 && ALTREP(code) == 0;
  return is_string && STRING_ELT(code, 0) != R_BlankString ? STRING_ELT(code, 0) : nullptr;
}

bool is_call_of(SEXP code, std::initializer_list<const char*> names) {
  return TYPEOF(code) == LANGSXP && std::any_of(names.begin(), names.end(), [&](const char* name) {
           return CAR(code) == Rf_install(name);
         });
}

// Such as `names<-` for names(x).
SEXP replacer_of(SEXP function) {
  return PRINTNAME(Rf_install((std::string(CHAR(PRINTNAME(function))) + "<-").c_str()));
}

}  // namespace

// The names that the list `code` calls, those that it hands to one of the `callers`, and those that
// it mentions in any other way. A string counts as a name. The name of a field is no mention, and
// nor is that of a variable that the code assigns.
// [[Rcpp::export(rng = false)]]
SEXP cpp_uses_of_names(SEXP code, SEXP callers) {
  const Names hands_on(STRING_PTR_RO(callers), STRING_PTR_RO(callers) + XLENGTH(callers));
  Names called;
  Names handed;
  Names mentioned;
  Names assigned;
  // Generated code can be deeper than the stack.
  std::vector<SEXP> waiting;
  const auto visit = [&](SEXP part, Names& use) {
    if (SEXP name = name_in(part)) use.insert(name);
    if (TYPEOF(part) == LANGSXP || TYPEOF(part) == LISTSXP) waiting.push_back(part);
  };
  for (R_xlen_t i = 0; i < XLENGTH(code); ++i) visit(VECTOR_ELT(code, i), mentioned);
  while (!waiting.empty()) {
    SEXP parts = waiting.back();
    waiting.pop_back();
    if (is_call_of(parts, {"$", "@"})) {
      visit(CADR(parts), mentioned);
      continue;
    }
    if (is_call_of(parts, {"<-", "="})) {
      SEXP target = CADR(parts);
      if (SEXP name = name_in(target)) assigned.insert(name);
      for (; TYPEOF(target) == LANGSXP; target = CADR(target)) {
        if (TYPEOF(CAR(target)) == SYMSXP) called.insert(replacer_of(CAR(target)));
      }
    }
    Names* use = &mentioned;
    if (TYPEOF(parts) == LANGSXP) {
      visit(CAR(parts), called);
      if (hands_on.count(name_in(CAR(parts))) > 0) use = &handed;
      parts = CDR(parts);
    }
    for (; TYPEOF(parts) == LISTSXP || TYPEOF(parts) == LANGSXP; parts = CDR(parts))
      visit(CAR(parts), *use);
  }
  for (SEXP name : assigned) mentioned.erase(name);
  const char* kinds[] = {"called", "handed", "mentioned", ""};
  const Rcpp::Shield<SEXP> uses(Rf_mkNamed(VECSXP, kinds));
  SET_VECTOR_ELT(uses, 0, strings_of(called));
  SET_VECTOR_ELT(uses, 1, strings_of(handed));
  SET_VECTOR_ELT(uses, 2, strings_of(mentioned));
  return uses;
}
