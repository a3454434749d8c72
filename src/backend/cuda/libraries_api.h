#pragma once

// The parts of cuBLAS and cuSOLVER that we call. tools/declarations/cuda.cpp checks them against
// the real headers.

#include "backend/cuda/cuda_api.h"

namespace gpubase::cuda {

template <class Real>
using Gemm = Status(Handle, int, int, int, int, int, const Real*, const Real*, int, const Real*,
                    int, const Real*, Real*, int);
template <class Real>
using Syrk = Status(Handle, int, int, int, int, const Real*, const Real*, int, const Real*, Real*,
                    int);
template <class Real>
using Trsm = Status(Handle, int, int, int, int, int, int, const Real*, const Real*, int, Real*,
                    int);
template <class Real>
using Trsv = Status(Handle, int, int, int, int, const Real*, int, Real*, int);
template <class Real>
using WorkspaceSize = Status(Handle, int, int, Real*, int, int*);
template <class Real>
using Potrf = Status(Handle, int, int, Real*, int, Real*, int, int*);
template <class Real>
using Getrf = Status(Handle, int, int, Real*, int, Real*, int*, int*);
template <class Real>
using SyevdSize = Status(Handle, int, int, int, const Real*, int, const Real*, int*);
template <class Real>
using Syevd = Status(Handle, int, int, int, Real*, int, Real*, Real*, int, int*);

// clang-format off
#define GPUBASE_CUBLAS_FUNCTIONS(X) \
  X(cublasCreate_v2, Status(Handle*)) \
  X(cublasDestroy_v2, Status(Handle)) \
  X(cublasSetStream_v2, Status(Handle, Handle)) \
  X(cublasDgemm_v2, Gemm<double>) \
  X(cublasSgemm_v2, Gemm<float>) \
  X(cublasDsyrk_v2, Syrk<double>) \
  X(cublasSsyrk_v2, Syrk<float>) \
  X(cublasDtrsm_v2, Trsm<double>) \
  X(cublasStrsm_v2, Trsm<float>) \
  X(cublasDtrsv_v2, Trsv<double>) \
  X(cublasStrsv_v2, Trsv<float>)

// Older versions lack these.
#define GPUBASE_EMULATION_FUNCTIONS(X) \
  X(cublasSetMathMode, Status(Handle, int)) \
  X(cublasSetEmulationStrategy, Status(Handle, int))

#define GPUBASE_CUSOLVER_FUNCTIONS(X) \
  X(cusolverDnCreate, Status(Handle*)) \
  X(cusolverDnDestroy, Status(Handle)) \
  X(cusolverDnSetStream, Status(Handle, Handle)) \
  X(cusolverDnDpotrf_bufferSize, WorkspaceSize<double>) \
  X(cusolverDnSpotrf_bufferSize, WorkspaceSize<float>) \
  X(cusolverDnDpotrf, Potrf<double>) \
  X(cusolverDnSpotrf, Potrf<float>) \
  X(cusolverDnDgetrf_bufferSize, WorkspaceSize<double>) \
  X(cusolverDnSgetrf_bufferSize, WorkspaceSize<float>) \
  X(cusolverDnDgetrf, Getrf<double>) \
  X(cusolverDnSgetrf, Getrf<float>) \
  X(cusolverDnDsyevd_bufferSize, SyevdSize<double>) \
  X(cusolverDnSsyevd_bufferSize, SyevdSize<float>) \
  X(cusolverDnDsyevd, Syevd<double>) \
  X(cusolverDnSsyevd, Syevd<float>)

#define GPUBASE_CUBLAS_CONSTANTS(X) \
  X(kAsStored, CUBLAS_OP_N, 0) \
  X(kTransposed, CUBLAS_OP_T, 1) \
  X(kLower, CUBLAS_FILL_MODE_LOWER, 0) \
  X(kUpper, CUBLAS_FILL_MODE_UPPER, 1) \
  X(kOnTheLeft, CUBLAS_SIDE_LEFT, 0) \
  X(kOnTheRight, CUBLAS_SIDE_RIGHT, 1) \
  X(kStoredDiagonal, CUBLAS_DIAG_NON_UNIT, 0) \
  X(kUnitDiagonal, CUBLAS_DIAG_UNIT, 1) \
  X(kWithVectors, CUSOLVER_EIG_MODE_VECTOR, 1)

#define GPUBASE_EMULATION_CONSTANTS(X) \
  X(kEmulatedDoubles, CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH, 8) \
  X(kEagerEmulation, CUBLAS_EMULATION_STRATEGY_EAGER, 2)
// clang-format on

GPUBASE_CUBLAS_CONSTANTS(GPUBASE_DECLARE_CONSTANT)
GPUBASE_EMULATION_CONSTANTS(GPUBASE_DECLARE_CONSTANT)

struct CublasApi {
  GPUBASE_CUBLAS_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  void bind(SharedLibrary& library) { GPUBASE_CUBLAS_FUNCTIONS(GPUBASE_BIND_FUNCTION) }
};

struct EmulationApi {
  GPUBASE_CUBLAS_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  GPUBASE_EMULATION_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  void bind(SharedLibrary& library) {
    GPUBASE_CUBLAS_FUNCTIONS(GPUBASE_BIND_FUNCTION)
    GPUBASE_EMULATION_FUNCTIONS(GPUBASE_BIND_FUNCTION)
  }
};

struct CusolverApi {
  GPUBASE_CUSOLVER_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  void bind(SharedLibrary& library) { GPUBASE_CUSOLVER_FUNCTIONS(GPUBASE_BIND_FUNCTION) }
};

}  // namespace gpubase::cuda
