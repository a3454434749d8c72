// Compiles only if our declarations agree with the CUDA Toolkit's headers.

#include "backend/cuda/libraries_api.h"
#include "compatible.h"

#include <cublas_v2.h>
#include <cuda.h>
#include <cusolverDn.h>
#include <nvrtc.h>

namespace gpubase::cuda {

GPUBASE_CUDA_FUNCTIONS(CHECK_FUNCTION)
GPUBASE_NVRTC_FUNCTIONS(CHECK_FUNCTION)
GPUBASE_CUBLAS_FUNCTIONS(CHECK_FUNCTION)
GPUBASE_CUSOLVER_FUNCTIONS(CHECK_FUNCTION)
GPUBASE_CUDA_CONSTANTS(CHECK_CONSTANT)
GPUBASE_CUBLAS_CONSTANTS(CHECK_CONSTANT)
#if CUBLAS_VERSION >= 130100
CHECK_FUNCTION(cublasSetMathMode, Status(Handle, int))
// The header overloads this one for C++, so the type says which is meant.
using SetStrategy = cublasStatus_t(cublasHandle_t, cublasEmulationStrategy_t);
[[maybe_unused]] SetStrategy* const set_strategy = ::cublasSetEmulationStrategy;
static_assert(SameFunction<Status(Handle, int), SetStrategy>::value);
GPUBASE_EMULATION_CONSTANTS(CHECK_CONSTANT)
#endif

}  // namespace gpubase::cuda
