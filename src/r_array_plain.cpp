#include "r_array_plain.h"

#include <Rversion.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "r_array_altrep.h"
#include "r_linalg_sparse.h"

namespace gpubase::r {
namespace {

R_xlen_t count_attributes(SEXP x) {
#if R_VERSION >= R_Version(4, 6, 0)
  return R_getAttribCount(x);
#else
  return Rf_xlength(ATTRIB(x));
#endif
}

bool is_distances(SEXP array) {
  static SEXP name = PRINTNAME(Rf_install("gpu_dist"));
  return STRING_ELT(Rf_getAttrib(array, R_ClassSymbol), 0) == name;
}

bool is_sparse(SEXP x) { return TYPEOF(x) == S4SXP && Rf_inherits(x, "gpu_sparse") == TRUE; }

bool lacks_doubles(SEXP x) {
  const bool is_complex = TYPEOF(x) == CPLXSXP && has_array_class(x);
  if (is_array(x) || is_complex) return !home_of(x).info().has_doubles;
  return is_sparse(x) && !sparse_in(x).device->info().has_doubles;
}

// Empty for what holds no real numbers.
std::optional<DType> held_type(SEXP x) {
  if (is_array(x)) return type_of(x);
  if (is_sparse(x)) return sparse_in(x).type();
  if (TYPEOF(x) == REALSXP || TYPEOF(x) == S4SXP) return DType::kDouble;
  return std::nullopt;
}

}  // namespace

bool is_numbers(SEXP x) {
  if (Rf_isObject(x) == TRUE && !is_array(x)) return false;
  if (TYPEOF(x) == S4SXP) return Rf_isObject(x) == TRUE && type_of(x) != DType::kRaw;
  return is_number_vector(x) && TYPEOF(x) != RAWSXP;
}

bool is_plain(SEXP x) {
  if (!is_number_vector(x) || !is_numbers(x) || XLENGTH(x) == 0) return false;
  const bool has_class = Rf_isObject(x) == TRUE;
  if (has_class && is_distances(x)) return false;
  const R_xlen_t others = count_attributes(x) - (has_class ? 1 : 0);
  if (others == 0) return true;
  const R_xlen_t rank = Rf_xlength(dim_of(x));
  if (rank == 0) return others == 1 && names_of(x) != R_NilValue;
  return rank > 1 && others == (dimnames_of(x) == R_NilValue ? 1 : 2);
}

bool are_plain(const std::vector<SEXP>& values) {
  return std::all_of(values.begin(), values.end(), is_plain) &&
         std::any_of(values.begin(), values.end(), [](SEXP x) { return Rf_isObject(x); });
}

bool is_flag(SEXP x) {
  return TYPEOF(x) == LGLSXP && XLENGTH(x) == 1 && Rf_isObject(x) == FALSE &&
         LOGICAL_ELT(x, 0) != NA_LOGICAL;
}

DType element_type(SEXP x) { return is_array(x) ? type_of(x) : vector_type(x); }

DType real_type(const std::vector<SEXP>& values) {
  const auto has = [&](DType type) {
    return std::any_of(values.begin(), values.end(), [&](SEXP x) { return held_type(x) == type; });
  };
  const bool is_float = (has(DType::kFloat) && !has(DType::kDouble)) ||
                        std::any_of(values.begin(), values.end(), lacks_doubles);
  return is_float ? DType::kFloat : DType::kDouble;
}

SEXP labels_of(SEXP x, int axis) {
  SEXP all = dimnames_of(x);
  return all == R_NilValue ? all : VECTOR_ELT(all, axis);
}

SEXP make_like(Device& device, Expr values, SEXP model) {
  const Label label{values->type, device.info().id};
  auto held = std::make_shared<Values>(device, std::move(values));
  device.pool().collect_if_due(0);
  const Rcpp::Shield<SEXP> vector(make_vector(std::move(held)));
  if (model != R_NilValue) SHALLOW_DUPLICATE_ATTRIB(vector, model);
  return labelled(vector, label, R_NilValue);
}

SEXP make_matrix(Device& device, Expr values, Size rows, Size columns, SEXP row_labels,
                 SEXP column_labels) {
  return make_matrix(std::make_shared<Values>(device, std::move(values)), rows, columns, row_labels,
                     column_labels);
}

SEXP make_matrix(std::shared_ptr<Values> values, Size rows, Size columns, SEXP row_labels,
                 SEXP column_labels) {
  const Label label{values->type(), values->device().info().id};
  values->device().pool().collect_if_due(0);
  const Rcpp::Shield<SEXP> matrix(make_vector(std::move(values)));
  const Rcpp::Shield<SEXP> dim(Rf_allocVector(INTSXP, 2));
  INTEGER(dim)[0] = static_cast<int>(rows);
  INTEGER(dim)[1] = static_cast<int>(columns);
  Rf_setAttrib(matrix, R_DimSymbol, dim);
  if (row_labels != R_NilValue || column_labels != R_NilValue) {
    const Rcpp::Shield<SEXP> labels(Rf_allocVector(VECSXP, 2));
    SET_VECTOR_ELT(labels, 0, row_labels);
    SET_VECTOR_ELT(labels, 1, column_labels);
    Rf_setAttrib(matrix, R_DimNamesSymbol, labels);
  }
  return labelled(matrix, label, R_NilValue);
}

SEXP make_shape(SEXP dim, SEXP dimnames, SEXP names) {
  if (dim == R_NilValue && names == R_NilValue) return R_NilValue;
  const char* parts[] = {"dim", "dimnames", "names", ""};
  SEXP shape = Rf_mkNamed(VECSXP, parts);
  SET_VECTOR_ELT(shape, 0, dim);
  SET_VECTOR_ELT(shape, 1, dimnames);
  SET_VECTOR_ELT(shape, 2, names);
  return shape;
}

}  // namespace gpubase::r

using namespace gpubase;

// [[Rcpp::export(rng = false)]]
bool cpp_is_numbers(SEXP x) {
  return TYPEOF(x) == S4SXP ? r::guarded([&] { return r::is_numbers(x); }) : r::is_numbers(x);
}

// [[Rcpp::export(rng = false)]]
bool cpp_is_plain(SEXP x) { return r::is_plain(x); }

// [[Rcpp::export(rng = false)]]
bool cpp_are_plain(SEXP values) {
  return TYPEOF(values) == VECSXP && r::are_plain(r::elements_of(values));
}

// with_dims() for a matrix of a possible size, without labels. NULL for any other.
// [[Rcpp::export(rng = false)]]
SEXP cpp_as_matrix(SEXP x, SEXP extents) {
  return r::guarded([&] {
    if (Rf_isObject(extents) == TRUE || !r::is_plain(extents) || XLENGTH(extents) != 2 ||
        r::names_of(extents) != R_NilValue)
      return R_NilValue;
    const auto extent = [&](int axis) {
      return TYPEOF(extents) == REALSXP ? REAL_ELT(extents, axis) : INTEGER_ELT(extents, axis);
    };
    const double rows = std::trunc(extent(0));
    const double columns = std::trunc(extent(1));
    const bool fits = std::min(rows, columns) >= 0 && std::max(rows, columns) <= INT_MAX &&
                      rows * columns == static_cast<double>(r::length_of(x));
    return fits ? r::make_matrix(r::values_in(x), r::to_size(rows), r::to_size(columns), R_NilValue,
                                 R_NilValue)
                : R_NilValue;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_first_array(SEXP values) {
  for (R_xlen_t i = 0; TYPEOF(values) == VECSXP && i < XLENGTH(values); ++i) {
    if (r::is_array(VECTOR_ELT(values, i))) return VECTOR_ELT(values, i);
  }
  return R_NilValue;
}

// [[Rcpp::export(rng = false)]]
std::string cpp_real_type(SEXP values) {
  return r::guarded([&] { return std::string(type_name(r::real_type(r::elements_of(values)))); });
}

// Whether one of the values is an array or a sparse matrix on a device without doubles.
// [[Rcpp::export(rng = false)]]
bool cpp_lacks_doubles(SEXP values) {
  return r::guarded([&] {
    const std::vector<SEXP> all = r::elements_of(values);
    return std::any_of(all.begin(), all.end(), r::lacks_doubles);
  });
}
