#include "backend/cpu/linalg/multiply.h"

#include <algorithm>

#include <Eigen/Core>

#include "exec/pieces.h"
#include "runtime/host.h"
#include "runtime/progress.h"
#include "runtime/shared_library.h"

// R's BLAS. The last two arguments are Fortran's hidden lengths of the two strings.
extern "C" void dgemm_(const char* trans_a, const char* trans_b, const int* m, const int* n,
                       const int* k, const double* alpha, const double* a, const int* lda,
                       const double* b, const int* ldb, const double* beta, double* c,
                       const int* ldc, std::size_t, std::size_t);
extern "C" void dsyrk_(const char* half, const char* trans, const int* n, const int* k,
                       const double* alpha, const double* a, const int* lda, const double* beta,
                       double* c, const int* ldc, std::size_t, std::size_t);

namespace gpubase::cpu {
namespace {

// Large enough to repay Eigen's packing of the factors, small enough to give every thread some.
constexpr Size kTileWidth = 256;
// The most multiply-adds of one task.
constexpr Size kTileWork = Size{1} << 28;
// A cube of this many multiply-adds still has the full speed of a threaded BLAS.
constexpr double kBlasWorkPerPoll = 1.5e10;

void multiply_with_blas(const MatrixView& a, const MatrixView& b, const MatrixView& c,
                        Update update) {
  const int m = static_cast<int>(a.rows);
  const int n = static_cast<int>(b.columns);
  const int k = static_cast<int>(a.columns);
  const int lda = static_cast<int>(a.stride);
  const int ldb = static_cast<int>(b.stride);
  const int ldc = static_cast<int>(c.stride);
  const double alpha = update.sign < 0 ? -1 : 1;
  const double beta = update.sign != 0 ? 1 : 0;
  if (update.is_symmetric) {
    dsyrk_("L", a.transposed ? "T" : "N", &m, &k, &alpha, a.data<double>(), &lda, &beta,
           c.data<double>(), &ldc, 1, 1);
  } else {
    dgemm_(a.transposed ? "T" : "N", b.transposed ? "T" : "N", &m, &n, &k, &alpha, a.data<double>(),
           &lda, b.data<double>(), &ldb, &beta, c.data<double>(), &ldc, 1, 1);
  }
  Progress::advance(Progress::Unit::kMultiplyAdds, multiply_adds(a, b));
}

template <class Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;

// Calls `use` with the view as an Eigen expression.
template <class Real, class Use>
void with_eigen(const MatrixView& view, const Use& use) {
  const MatrixView stored = view.transposed ? view.transpose() : view;
  const Eigen::Map<const Matrix<Real>, 0, Eigen::OuterStride<>> matrix(
      view.data<Real>(), stored.rows, stored.columns, Eigen::OuterStride<>(stored.stride));
  if (view.transposed) {
    use(matrix.transpose());
  } else {
    use(matrix);
  }
}

template <class Real>
void multiply_tiles(const MatrixView& a, const MatrixView& b, const MatrixView& c, Update update) {
  Eigen::Map<Matrix<Real>, 0, Eigen::OuterStride<>> product(c.data<Real>(), c.rows, c.columns,
                                                            Eigen::OuterStride<>(c.stride));
  const Real sign = update.sign < 0 ? -1 : 1;
  const Size tiles_down = ceil_div(a.rows, kTileWidth);
  const Size tiles = tiles_down * ceil_div(b.columns, kTileWidth);
  run_tasks(tiles, [&](Size index) {
    const Size row = index % tiles_down * kTileWidth;
    const Size column = index / tiles_down * kTileWidth;
    const Size rows = std::min(kTileWidth, a.rows - row);
    const Size columns = std::min(kTileWidth, b.columns - column);
    Progress::advance(Progress::Unit::kMultiplyAdds,
                      static_cast<double>(rows * columns * a.columns));
    if (update.is_symmetric && row < column) return;
    auto tile = product.block(row, column, rows, columns);
    if (update.sign == 0) tile.setZero();
    with_eigen<Real>(a.middle_rows(row, rows), [&](const auto& left) {
      with_eigen<Real>(b.middle_columns(column, columns),
                       [&](const auto& right) { tile.noalias() += sign * left * right; });
    });
  });
}

template <class Real>
void multiply_with_eigen(const MatrixView& a, const MatrixView& b, const MatrixView& c,
                         Update update) {
  const Size depth = kTileWork / (std::min(c.rows, kTileWidth) * std::min(c.columns, kTileWidth));
  for (Size first = 0; first < a.columns; first += depth) {
    if (first > 0) pause_between_pieces(nullptr);
    const Size count = std::min(depth, a.columns - first);
    multiply_tiles<Real>(a.middle_columns(first, count), b.middle_rows(first, count), c,
                         first == 0 ? update : update.continued());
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

void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
              Update update) {
  if (type == DType::kFloat) {
    multiply_with_eigen<float>(a, b, c, update);
  } else if (uses_blas() && a.fits_int() && b.fits_int() && c.fits_int()) {
    multiply_in_pieces(nullptr, a, b, c, update, kBlasWorkPerPoll, multiply_with_blas);
  } else {
    multiply_with_eigen<double>(a, b, c, update);
  }
}

}  // namespace gpubase::cpu
