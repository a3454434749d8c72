#pragma once

// Eigen is another project's library, but R gives its folder with -I. GCC would then repeat a
// remark on Eigen's vector types a thousand times. Every warning about our own code stays on.
#pragma GCC system_header

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
