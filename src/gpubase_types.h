#pragma once

// Rcpp includes a file of this name at the top of RcppExports.cpp, before RcppEigen.h.
#include "linalg/eigen.h"
