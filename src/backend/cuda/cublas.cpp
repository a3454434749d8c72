#include "backend/cuda/cublas.h"

namespace gpubase::cuda {
namespace {

template <class Real, class Gemm>
Status call(Gemm gemm, Handle handle, const MatrixView& a, const MatrixView& b, const Buffer& c) {
  const Real one = 1;
  const Real zero = 0;
  return gemm(handle, a.transposed ? kTransposed : kAsStored,
              b.transposed ? kTransposed : kAsStored, static_cast<int>(a.rows),
              static_cast<int>(b.columns), static_cast<int>(a.columns), &one,
              static_cast<const Real*>(a.buffer->handle) + a.offset, static_cast<int>(a.stride),
              static_cast<const Real*>(b.buffer->handle) + b.offset, static_cast<int>(b.stride),
              &zero, static_cast<Real*>(c.handle), static_cast<int>(a.rows));
}

}  // namespace

Cublas::Cublas(const Toolkit& toolkit, Handle stream) {
  SharedLibrary library = toolkit.open_cublas();
  api_.bind(library);
  Handle handle = nullptr;
  if (!library.problem().empty() || api_.cublasCreate_v2(&handle) != kSuccess) return;
  handle_.reset(handle, api_.cublasDestroy_v2);
  if (api_.cublasSetStream_v2(handle, stream) != kSuccess) handle_.reset();
}

bool Cublas::multiply(DType type, const MatrixView& a, const MatrixView& b,
                      const Buffer& result) const {
  if (!handle_ || !a.fits_int() || !b.fits_int()) return false;
  return kSuccess == (type == DType::kDouble
                          ? call<double>(api_.cublasDgemm_v2, handle_.get(), a, b, result)
                          : call<float>(api_.cublasSgemm_v2, handle_.get(), a, b, result));
}

}  // namespace gpubase::cuda
