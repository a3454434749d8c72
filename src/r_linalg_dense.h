#pragma once

#include "linalg/host_dense.h"
#include "r_call.h"

namespace gpubase::r {

// Of a matrix of doubles.
inline Matrix matrix_of(SEXP given) {
  return Eigen::Map<const Matrix>(REAL(given), Rf_nrows(given), Rf_ncols(given));
}

inline Rcpp::NumericMatrix matrix_in_r(const Matrix& matrix) {
  return {static_cast<int>(matrix.rows()), static_cast<int>(matrix.cols()), matrix.data()};
}

}  // namespace gpubase::r
