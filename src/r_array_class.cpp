// Making arrays, describing them and reading them.

#include "exec/host_memory.h"
#include "r_array_altrep.h"
#include "r_array_plain.h"

using namespace gpubase;

namespace {

SEXP fetch(SEXP x, Size first, Size count, bool is_announced) {
  const DType type = r::host_type(r::type_of(x));
  const Rcpp::Shield<SEXP> values(r::allocate_vector(r::sexp_type(type), count));
  const Size bytes = count * size_of(type);
  if (is_announced && r::is_only_on_device(x)) r::announce_copy(bytes);
  prepare_pages(r::data_of(values), bytes);
  r::read_values(x, first, count, r::data_of(values));
  return values;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP cpp_array(SEXP x, const std::string& type, SEXP device_id, SEXP attributes) {
  return r::guarded([&] {
    Device& device = r::choose_device(device_id, {device_id == R_NilValue ? x : R_NilValue});
    const DType wanted = r::parse_type(type);
    return r::make_object(r::is_array(x) ? transfer(r::array_of(x), device, wanted)
                                         : store(device, cast(r::expression_of(x), wanted)),
                          attributes);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_with_attributes(SEXP x, SEXP attributes) {
  return r::guarded([&] { return r::make_object(r::values_in(x), attributes); });
}

// The result of work(), which must keep none of the arrays that it makes, nor return one.
// [[Rcpp::export(rng = false)]]
SEXP cpp_with_temporary_arrays(const Rcpp::Function& work) {
  Rcpp::RObject result;
  r::with_temporary_vectors([&] { result = work(); });
  return result;
}

// A vector without our class, whose values stay on the device until something reads them.
// [[Rcpp::export(rng = false)]]
SEXP cpp_unmarked(SEXP x) {
  return r::guarded([&] { return r::make_vector(r::values_in(x)); });
}

// The array behind such a vector. NULL if the device has no sure copy of its values.
// [[Rcpp::export(rng = false)]]
SEXP cpp_array_behind(SEXP x) {
  return r::guarded([&] {
    SEXP vector = r::is_number_vector(x) ? r::vector_behind(x) : nullptr;
    const auto values = vector != nullptr ? r::contents_of(vector).sure_values() : nullptr;
    return values ? r::make_object(values) : R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_array(SEXP x) { return r::is_array(x); }

// For a primitive that dispatches on the first of these: 1 if R finds the right method from any
// frame, 2 if ours is needed for an array in a later place, and 3 if the caller may have its own.
// [[Rcpp::export(rng = false)]]
int cpp_who_dispatches(SEXP values) {
  if (XLENGTH(values) == 0) return 1;
  SEXP first = VECTOR_ELT(values, 0);
  if (Rf_isObject(first) == TRUE) return r::is_array(first) ? 1 : 3;
  for (R_xlen_t i = 1; i < XLENGTH(values); ++i) {
    if (r::is_array(VECTOR_ELT(values, i))) return r::is_numbers(first) ? 2 : 1;
  }
  return 1;
}

// [[Rcpp::export(rng = false)]]
std::string cpp_type(SEXP x) {
  return r::guarded([&] { return std::string(type_name(r::type_of(x))); });
}

// [[Rcpp::export(rng = false)]]
double cpp_length(SEXP x) {
  return r::guarded([&] { return static_cast<double>(r::length_of(x)); });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_shape(SEXP x) { return r::shape_of(x); }

// [[Rcpp::export(rng = false)]]
std::string cpp_array_device(SEXP x) {
  return r::guarded([&] { return r::home_of(x).info().id; });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_array_values(SEXP x, double first, double count, bool is_announced) {
  return r::guarded([&] {
    if (first < 0 || count < 0 || first + count > static_cast<double>(r::length_of(x))) {
      throw Error(ErrorKind::kInput, "This gpu_array's length does not match its values.");
    }
    return fetch(x, r::to_size(first), r::to_size(count), is_announced);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_to_host_if_plain(SEXP x, bool keeps_shape) {
  return r::guarded([&] {
    if (!r::are_plain({x})) return R_NilValue;
    const Rcpp::Shield<SEXP> values(fetch(x, 0, XLENGTH(x), true));
    for (SEXP name : {R_DimSymbol, R_DimNamesSymbol, R_NamesSymbol}) {
      SEXP part = keeps_shape ? Rf_getAttrib(x, name) : R_NilValue;
      if (part != R_NilValue) Rf_setAttrib(values, name, part);
    }
    return static_cast<SEXP>(values);
  });
}

// False if one of them is no device array.
// [[Rcpp::export(rng = false)]]
bool cpp_wait_for(SEXP arrays) {
  return r::guarded([&] {
    for (SEXP x : r::elements_of(arrays)) {
      if (!r::is_array(x)) return false;
      r::array_of(x).device->wait();
    }
    return true;
  });
}
