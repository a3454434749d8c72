#include "backend/cuda/libraries.h"

#include <optional>
#include <utility>

#include "backend/cuda/libraries_api.h"
#include "runtime/error.h"

namespace gpubase::cuda {
namespace {

// Half of a smaller result has too few tiles to fill a card, where gemm splits the inner dimension.
constexpr Size kLeastSyrkOrder = 1024;

// A library's functions and its handle, which is null if the library is absent or refuses.
template <class Api>
struct Session {
  Api api;
  std::shared_ptr<void> handle;

  explicit Session(SharedLibrary library) {
    api.bind(library);
    is_bound = library.problem().empty();
  }

  void start(Status (*create)(Handle*), Status (*destroy)(Handle),
             Status (*set_stream)(Handle, Handle), Handle stream) {
    Handle created = nullptr;
    if (!is_bound || create(&created) != kSuccess) return;
    handle.reset(created, destroy);
    if (set_stream(created, stream) != kSuccess) handle.reset();
  }

  bool is_bound;
};

int narrow(Size size) { return static_cast<int>(size); }
int orientation(bool transposed) { return transposed ? kTransposed : kAsStored; }

// Work in place cannot be done again by other means.
void check(Status status, const char* library) {
  if (status == kSuccess) return;
  throw Error(ErrorKind::kDevice, std::string(library) + " failed with status " +
                                      std::to_string(status) +
                                      ". See `gpu_sitrep()`, or use `device = \"cpu\"`.");
}

template <class Real>
Status multiply_with(Gemm<Real>* gemm, Syrk<Real>* syrk, Handle handle, const MatrixView& a,
                     const MatrixView& b, const MatrixView& c, Update update) {
  const Real alpha = update.sign < 0 ? -1 : 1;
  const Real beta = update.sign != 0 ? 1 : 0;
  if (update.is_symmetric && c.rows >= kLeastSyrkOrder) {
    return syrk(handle, kLower, orientation(a.transposed), narrow(c.rows), narrow(a.columns),
                &alpha, a.data<Real>(), narrow(a.stride), &beta, c.data<Real>(), narrow(c.stride));
  }
  return gemm(handle, orientation(a.transposed), orientation(b.transposed), narrow(c.rows),
              narrow(c.columns), narrow(a.columns), &alpha, a.data<Real>(), narrow(a.stride),
              b.data<Real>(), narrow(b.stride), &beta, c.data<Real>(), narrow(c.stride));
}

// A transposed `b` is solved as it is stored, with the transposed triangle on its right.
template <class Real>
Status solve_with(Trsm<Real>* trsm, Trsv<Real>* trsv, Handle handle, const Triangle& triangle,
                  const MatrixView& b) {
  const MatrixView& t = triangle.matrix;
  const int half = triangle.is_lower != t.transposed ? kLower : kUpper;
  const int diagonal = triangle.is_unit ? kUnitDiagonal : kStoredDiagonal;
  // For so few columns, the routine for vectors is the quicker.
  if (b.columns <= 2) {
    Status status = kSuccess;
    for (Size column = 0; column < b.columns && status == kSuccess; ++column) {
      status =
          trsv(handle, half, orientation(t.transposed), diagonal, narrow(t.rows), t.data<Real>(),
               narrow(t.stride), b.middle_columns(column, 1).data<Real>(), narrow(b.row_step()));
    }
    return status;
  }
  const Real one = 1;
  const MatrixView stored = b.transposed ? b.transpose() : b;
  return trsm(handle, b.transposed ? kOnTheRight : kOnTheLeft, half,
              orientation(t.transposed != b.transposed), diagonal, narrow(stored.rows),
              narrow(stored.columns), &one, t.data<Real>(), narrow(t.stride), b.data<Real>(),
              narrow(b.stride));
}

template <class Real>
void cholesky_with(WorkspaceSize<Real>* measure, Potrf<Real>* potrf, Handle handle,
                   const MatrixView& a, const Buffer& status, MemoryPool& pool) {
  int length = 0;
  check(measure(handle, kLower, narrow(a.rows), a.data<Real>(), narrow(a.stride), &length),
        "cuSOLVER");
  const SharedBuffer workspace = pool.allocate(length * Size{sizeof(Real)});
  check(potrf(handle, kLower, narrow(a.rows), a.data<Real>(), narrow(a.stride),
              static_cast<Real*>(workspace->handle), length, static_cast<int*>(status.handle)),
        "cuSOLVER");
}

template <class Real>
void lu_with(WorkspaceSize<Real>* measure, Getrf<Real>* getrf, Handle handle, const MatrixView& a,
             const Buffer& pivots, MemoryPool& pool) {
  int length = 0;
  check(
      measure(handle, narrow(a.rows), narrow(a.columns), a.data<Real>(), narrow(a.stride), &length),
      "cuSOLVER");
  const SharedBuffer workspace = pool.allocate(length * Size{sizeof(Real)});
  const SharedBuffer status = pool.allocate(sizeof(int));
  check(getrf(handle, narrow(a.rows), narrow(a.columns), a.data<Real>(), narrow(a.stride),
              static_cast<Real*>(workspace->handle), static_cast<int*>(pivots.handle),
              static_cast<int*>(status->handle)),
        "cuSOLVER");
}

template <class Real>
void eigen_with(SyevdSize<Real>* measure, Syevd<Real>* syevd, Handle handle, const MatrixView& a,
                const Buffer& values, MemoryPool& pool) {
  auto* found = static_cast<Real*>(values.handle);
  int length = 0;
  check(measure(handle, kWithVectors, kLower, narrow(a.rows), a.data<Real>(), narrow(a.stride),
                found, &length),
        "cuSOLVER");
  const SharedBuffer workspace = pool.allocate(length * Size{sizeof(Real)});
  const SharedBuffer status = pool.allocate(sizeof(int));
  check(syevd(handle, kWithVectors, kLower, narrow(a.rows), a.data<Real>(), narrow(a.stride), found,
              static_cast<Real*>(workspace->handle), length, static_cast<int*>(status->handle)),
        "cuSOLVER");
}

class Libraries final : public gpu::Vendor {
 public:
  Libraries(Toolkit toolkit, Handle stream) : toolkit_(std::move(toolkit)), stream_(stream) {}

  bool multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                Update update) override {
    const auto& [api, handle, is_bound] = cublas();
    if (!handle || !a.fits_int() || !b.fits_int() || !c.fits_int()) return false;
    const Status status =
        type == DType::kDouble
            ? multiply_with(api.cublasDgemm_v2, api.cublasDsyrk_v2, handle.get(), a, b, c, update)
            : multiply_with(api.cublasSgemm_v2, api.cublasSsyrk_v2, handle.get(), a, b, c, update);
    if (update.sign != 0) check(status, "cuBLAS");
    return status == kSuccess;
  }

  bool multiply_emulated(const MatrixView& a, const MatrixView& b, const MatrixView& c,
                         Update update) override {
    const auto& [api, handle, is_bound] = emulation();
    if (!handle || !a.fits_int() || !b.fits_int() || !c.fits_int()) return false;
    // The routine for half of a symmetric product is not emulated.
    check(
        multiply_with(api.cublasDgemm_v2, api.cublasDsyrk_v2, handle.get(), a, b, c, {update.sign}),
        "cuBLAS");
    return true;
  }

  bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) override {
    const auto& [api, handle, is_bound] = cublas();
    if (!handle || !triangle.matrix.fits_int() || !b.fits_int()) return false;
    check(type == DType::kDouble
              ? solve_with(api.cublasDtrsm_v2, api.cublasDtrsv_v2, handle.get(), triangle, b)
              : solve_with(api.cublasStrsm_v2, api.cublasStrsv_v2, handle.get(), triangle, b),
          "cuBLAS");
    return true;
  }

  bool cholesky(DType type, const MatrixView& a, const Buffer& status, MemoryPool& pool) override {
    const auto& [api, handle, is_bound] = cusolver();
    if (!handle || !is_countable(a)) return false;
    if (type == DType::kDouble) {
      cholesky_with(api.cusolverDnDpotrf_bufferSize, api.cusolverDnDpotrf, handle.get(), a, status,
                    pool);
    } else {
      cholesky_with(api.cusolverDnSpotrf_bufferSize, api.cusolverDnSpotrf, handle.get(), a, status,
                    pool);
    }
    return true;
  }

  bool lu(DType type, const MatrixView& a, const Buffer& pivots, MemoryPool& pool) override {
    const auto& [api, handle, is_bound] = cusolver();
    if (!handle || !is_countable(a)) return false;
    if (type == DType::kDouble) {
      lu_with(api.cusolverDnDgetrf_bufferSize, api.cusolverDnDgetrf, handle.get(), a, pivots, pool);
    } else {
      lu_with(api.cusolverDnSgetrf_bufferSize, api.cusolverDnSgetrf, handle.get(), a, pivots, pool);
    }
    return true;
  }

  bool symmetric_eigen(DType type, const MatrixView& a, const Buffer& values,
                       MemoryPool& pool) override {
    const auto& [api, handle, is_bound] = cusolver();
    // Its workspace is several times the matrix.
    if (!handle || !is_countable({a.buffer, a.rows, a.columns, 2 * a.stride})) return false;
    if (type == DType::kDouble) {
      eigen_with(api.cusolverDnDsyevd_bufferSize, api.cusolverDnDsyevd, handle.get(), a, values,
                 pool);
    } else {
      eigen_with(api.cusolverDnSsyevd_bufferSize, api.cusolverDnSsyevd, handle.get(), a, values,
                 pool);
    }
    return true;
  }

 private:
  // cuSOLVER counts a matrix's elements, and its workspace's, in 32 bits.
  static bool is_countable(const MatrixView& a) {
    return a.stride * a.stride <= std::numeric_limits<int>::max() / 2;
  }

  const Session<CublasApi>& cublas() {
    if (cublas_) return *cublas_;
    auto& session = cublas_.emplace(toolkit_.open_cublas());
    session.start(session.api.cublasCreate_v2, session.api.cublasDestroy_v2,
                  session.api.cublasSetStream_v2, stream_);
    return session;
  }

  const Session<EmulationApi>& emulation() {
    if (emulation_) return *emulation_;
    auto& session = emulation_.emplace(toolkit_.open_cublas());
    auto& [api, handle, is_bound] = session;
    session.start(api.cublasCreate_v2, api.cublasDestroy_v2, api.cublasSetStream_v2, stream_);
    if (handle && (api.cublasSetMathMode(handle.get(), kEmulatedDoubles) != kSuccess ||
                   api.cublasSetEmulationStrategy(handle.get(), kEagerEmulation) != kSuccess)) {
      handle.reset();
    }
    return session;
  }

  const Session<CusolverApi>& cusolver() {
    if (cusolver_) return *cusolver_;
    auto& session = cusolver_.emplace(toolkit_.open_cusolver());
    session.start(session.api.cusolverDnCreate, session.api.cusolverDnDestroy,
                  session.api.cusolverDnSetStream, stream_);
    return session;
  }

  Toolkit toolkit_;
  Handle stream_;
  std::optional<Session<CublasApi>> cublas_;
  std::optional<Session<EmulationApi>> emulation_;
  std::optional<Session<CusolverApi>> cusolver_;
};

}  // namespace

std::unique_ptr<gpu::Vendor> make_libraries(const Toolkit& toolkit, Handle stream) {
  return std::make_unique<Libraries>(toolkit, stream);
}

}  // namespace gpubase::cuda
