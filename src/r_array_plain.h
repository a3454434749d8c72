#pragma once

#include <vector>

#include "r_array.h"

// The usual operands, for which R's rules about attributes have little to decide. An entry point
// whose name ends in _if_plain takes those in one step, and gives NULL for the R code to do the
// rest.
namespace gpubase::r {

// An array that is not raw, or R's numbers or logicals without a class.
bool is_numbers(SEXP x);

// Such numbers, at least one, with no attribute but names, or but two or more dimensions and their
// dimnames.
bool is_plain(SEXP x);

// Whether all are plain, and one is an array.
bool are_plain(const std::vector<SEXP>& values);

// TRUE or FALSE in R's memory.
bool is_flag(SEXP x);

DType element_type(SEXP x);

// Doubles, unless one of the values is a float and none holds doubles, or a device has none.
DType real_type(const std::vector<SEXP>& values);

inline SEXP dim_of(SEXP x) { return Rf_getAttrib(x, R_DimSymbol); }
inline SEXP dimnames_of(SEXP x) { return Rf_getAttrib(x, R_DimNamesSymbol); }
inline SEXP names_of(SEXP x) { return Rf_getAttrib(x, R_NamesSymbol); }

// The labels along one axis, or NULL.
SEXP labels_of(SEXP x, int axis);

// An array with the shape of `model`, which is plain and as long, or NULL.
SEXP make_like(Device& device, Expr values, SEXP model);

// A matrix, with dimnames if one of the labels is not NULL. The caller protects those.
SEXP make_matrix(Device& device, Expr values, Size rows, Size columns, SEXP row_labels,
                 SEXP column_labels);
SEXP make_matrix(std::shared_ptr<Values> values, Size rows, Size columns, SEXP row_labels,
                 SEXP column_labels);

// The attributes for make_object(). Any of the three may be NULL.
SEXP make_shape(SEXP dim, SEXP dimnames, SEXP names);

}  // namespace gpubase::r
