#include "backend/cpu/multiply.h"

#include <algorithm>

#include <Eigen/Core>

#include "core/host.h"
#include "core/shared_library.h"
#include "core/threads.h"

// R's BLAS. The last two arguments are Fortran's hidden lengths of the two strings.
extern "C" void dgemm_(const char* trans_a, const char* trans_b, const int* m, const int* n,
                       const int* k, const double* alpha, const double* a, const int* lda,
                       const double* b, const int* ldb, const double* beta, double* c,
                       const int* ldc, std::size_t, std::size_t);

namespace gpubase::cpu {
namespace {

// Large enough to repay Eigen's packing of the factors, small enough to give every thread some.
constexpr Size kTileSide = 256;
// Tiles between two looks for an interrupt, for each thread.
constexpr Size kTilesPerPoll = 8;

template <class Real>
const Real* first_element(const MatrixView& view) {
  return static_cast<const Real*>(view.buffer->handle) + view.offset;
}

void multiply_with_blas(const MatrixView& a, const MatrixView& b, double* result) {
  const int m = static_cast<int>(a.rows);
  const int n = static_cast<int>(b.columns);
  const int k = static_cast<int>(a.columns);
  const int lda = static_cast<int>(a.stride);
  const int ldb = static_cast<int>(b.stride);
  const double one = 1;
  const double zero = 0;
  dgemm_(a.transposed ? "T" : "N", b.transposed ? "T" : "N", &m, &n, &k, &one,
         first_element<double>(a), &lda, first_element<double>(b), &ldb, &zero, result, &m, 1, 1);
}

template <class Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;

// Calls `use` with the view as an Eigen expression.
template <class Real, class Use>
void with_eigen(const MatrixView& view, const Use& use) {
  const MatrixView stored = view.transposed ? view.transpose() : view;
  const Eigen::Map<const Matrix<Real>, 0, Eigen::OuterStride<>> matrix(
      first_element<Real>(view), stored.rows, stored.columns, Eigen::OuterStride<>(stored.stride));
  if (view.transposed) {
    use(matrix.transpose());
  } else {
    use(matrix);
  }
}

template <class Real>
void multiply_with_eigen(const MatrixView& a, const MatrixView& b, Real* result) {
  Eigen::Map<Matrix<Real>> product(result, a.rows, b.columns);
  const Size tiles_down = ceil_div(a.rows, kTileSide);
  const Size tiles = tiles_down * ceil_div(b.columns, kTileSide);
  const Size batch = kTilesPerPoll * host().threads;
  for (Size first = 0; first < tiles; first += batch) {
    if (first > 0) host().poll_interrupt();
    parallel_for(std::min(batch, tiles - first), [&](Size index) {
      const Size row = (first + index) % tiles_down * kTileSide;
      const Size column = (first + index) / tiles_down * kTileSide;
      const Size rows = std::min(kTileSide, a.rows - row);
      const Size columns = std::min(kTileSide, b.columns - column);
      with_eigen<Real>(a.middle_rows(row, rows), [&](const auto& left) {
        with_eigen<Real>(b.middle_columns(column, columns), [&](const auto& right) {
          product.block(row, column, rows, columns).noalias() = left * right;
        });
      });
    });
  }
}

}  // namespace

bool uses_blas() {
  static const bool tuned = [] {
    const auto marks = {"openblas_get_config", "MKL_Get_Version", "bli_info_get_version_str",
                        "flexiblas_get_version", "appleblas_dgeadd"};
    return std::any_of(marks.begin(), marks.end(), SharedLibrary::process_has);
  }();
  return tuned && environment("GPUBASE_BLAS") != "off";
}

void multiply(DType type, const MatrixView& a, const MatrixView& b, void* result) {
  if (type == DType::kFloat) {
    multiply_with_eigen(a, b, static_cast<float*>(result));
  } else if (uses_blas() && a.fits_int() && b.fits_int()) {
    multiply_with_blas(a, b, static_cast<double*>(result));
  } else {
    multiply_with_eigen(a, b, static_cast<double*>(result));
  }
}

}  // namespace gpubase::cpu
