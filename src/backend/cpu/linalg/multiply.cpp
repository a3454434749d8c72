#include "backend/cpu/linalg/multiply.h"

#include <algorithm>
#include <array>

#include "backend/cpu/linalg/tiled_product.h"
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

// A cube of this many multiply-adds still has the full speed of a threaded BLAS.
constexpr double kBlasWorkPerPoll = 1.5e10;
// A product with two such short sides is bound by memory. A BLAS would gain nothing, and its idle
// threads would then spin on the cores that our next step needs.
constexpr Size kLongestThinSide = 16;

bool is_thin(const MatrixView& a, const MatrixView& b) {
  std::array<Size, 3> sides = {a.rows, a.columns, b.columns};
  std::sort(sides.begin(), sides.end());
  return sides[1] <= kLongestThinSide && sides[2] >= 1024 * kLongestThinSide;
}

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

}  // namespace

bool uses_blas() {
  static const bool tuned = [] {
    const auto marks = {"openblas_get_config", "MKL_Get_Version", "bli_info_get_version_str",
                        "flexiblas_get_version", "appleblas_dgeadd"};
    const SharedLibrary blas = SharedLibrary::blas_at(reinterpret_cast<const void*>(&dgemm_));
    return std::any_of(marks.begin(), marks.end(),
                       [&](const char* mark) { return blas.has(mark); });
  }();
  return tuned && environment("GPUBASE_BLAS") != "off";
}

void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
              Update update) {
  if (type == DType::kDouble && uses_blas() && !is_thin(a, b) && a.fits_int() && b.fits_int() &&
      c.fits_int()) {
    multiply_in_pieces(nullptr, a, b, c, update, kBlasWorkPerPoll, multiply_with_blas);
  } else {
    multiply_in_tiles(type, a, b, c, update);
  }
}

}  // namespace gpubase::cpu
