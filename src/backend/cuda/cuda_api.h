#pragma once

// The parts of the CUDA driver and NVRTC that we call. tools/declarations/cuda.cpp checks
// them against the real headers.

#include <cstddef>
#include <type_traits>

#include "runtime/shared_library.h"

namespace gpubase::cuda {

using Status = int;
using Handle = void*;
using Address = unsigned long long;

// clang-format off
#define GPUBASE_CUDA_FUNCTIONS(X) \
  X(cuInit, Status(unsigned)) \
  X(cuDriverGetVersion, Status(int*)) \
  X(cuGetErrorName, Status(Status, const char**)) \
  X(cuDeviceGetCount, Status(int*)) \
  X(cuDeviceGet, Status(int*, int)) \
  X(cuDeviceGetName, Status(char*, int, int)) \
  X(cuDeviceGetAttribute, Status(int*, int, int)) \
  X(cuDeviceTotalMem_v2, Status(std::size_t*, int)) \
  X(cuDevicePrimaryCtxRetain, Status(Handle*, int)) \
  X(cuCtxSetCurrent, Status(Handle)) \
  X(cuCtxPushCurrent_v2, Status(Handle)) \
  X(cuCtxPopCurrent_v2, Status(Handle*)) \
  X(cuStreamCreate, Status(Handle*, unsigned)) \
  X(cuStreamWaitEvent, Status(Handle, Handle, unsigned)) \
  X(cuStreamSynchronize, Status(Handle)) \
  X(cuMemAlloc_v2, Status(Address*, std::size_t)) \
  X(cuMemFree_v2, Status(Address)) \
  X(cuMemGetInfo_v2, Status(std::size_t*, std::size_t*)) \
  X(cuMemHostAlloc, Status(void**, std::size_t, unsigned)) \
  X(cuMemFreeHost, Status(void*)) \
  X(cuMemHostGetDevicePointer_v2, Status(Address*, void*, unsigned)) \
  X(cuMemcpyHtoDAsync_v2, Status(Address, const void*, std::size_t, Handle)) \
  X(cuMemcpyDtoHAsync_v2, Status(void*, Address, std::size_t, Handle)) \
  X(cuEventCreate, Status(Handle*, unsigned)) \
  X(cuEventRecord, Status(Handle, Handle)) \
  X(cuEventSynchronize, Status(Handle)) \
  X(cuEventElapsedTime, Status(float*, Handle, Handle)) \
  X(cuEventDestroy_v2, Status(Handle)) \
  X(cuModuleLoadData, Status(Handle*, const void*)) \
  X(cuModuleUnload, Status(Handle)) \
  X(cuModuleGetFunction, Status(Handle*, Handle, const char*)) \
  X(cuModuleGetGlobal_v2, Status(Address*, std::size_t*, Handle, const char*)) \
  X(cuFuncGetAttribute, Status(int*, int, Handle)) \
  X(cuLaunchKernel, Status(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
                           unsigned, Handle, void**, void**))

#define GPUBASE_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion, Status(int*, int*)) \
  X(nvrtcGetNumSupportedArchs, Status(int*)) \
  X(nvrtcGetSupportedArchs, Status(int*)) \
  X(nvrtcCreateProgram, Status(Handle*, const char*, const char*, int, const char* const*, \
                               const char* const*)) \
  X(nvrtcDestroyProgram, Status(Handle*)) \
  X(nvrtcCompileProgram, Status(Handle, int, const char* const*)) \
  X(nvrtcGetProgramLogSize, Status(Handle, std::size_t*)) \
  X(nvrtcGetProgramLog, Status(Handle, char*)) \
  X(nvrtcGetCUBINSize, Status(Handle, std::size_t*)) \
  X(nvrtcGetCUBIN, Status(Handle, char*)) \
  X(nvrtcGetPTXSize, Status(Handle, std::size_t*)) \
  X(nvrtcGetPTX, Status(Handle, char*))

#define GPUBASE_CUDA_CONSTANTS(X) \
  X(kSuccess, CUDA_SUCCESS, 0) \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100) \
  X(kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS, 700) \
  X(kLaunchTimeout, CUDA_ERROR_LAUNCH_TIMEOUT, 702) \
  X(kAssertionFailed, CUDA_ERROR_ASSERT, 710) \
  X(kStackError, CUDA_ERROR_HARDWARE_STACK_ERROR, 714) \
  X(kLaunchFailed, CUDA_ERROR_LAUNCH_FAILED, 719) \
  X(kMostThreads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1) \
  X(kBlockDimX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2) \
  X(kBlockDimY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3) \
  X(kBlockDimZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4) \
  X(kSharedMemory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8) \
  X(kKilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13) \
  X(kFloatsPerDouble, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87) \
  X(kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(kIntegrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, 18) \
  X(kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(kFunctionMostThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0) \
  X(kFunctionSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1) \
  X(kStreamNonBlocking, CU_STREAM_NON_BLOCKING, 1) \
  X(kEventWithTiming, CU_EVENT_DEFAULT, 0) \
  X(kEventWithoutTiming, CU_EVENT_DISABLE_TIMING, 2) \
  X(kHostMapped, CU_MEMHOSTALLOC_DEVICEMAP, 2)
// clang-format on

GPUBASE_CUDA_CONSTANTS(GPUBASE_DECLARE_CONSTANT)

struct DriverApi {
  GPUBASE_CUDA_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  void bind(SharedLibrary& library) { GPUBASE_CUDA_FUNCTIONS(GPUBASE_BIND_FUNCTION) }

  [[nodiscard]] int attribute(int device, int which) const {
    int value = 0;
    cuDeviceGetAttribute(&value, which, device);
    return value;
  }

  [[nodiscard]] std::string error_name(Status status) const {
    const char* name = nullptr;
    cuGetErrorName(status, &name);
    return name != nullptr ? name : "CUDA error " + std::to_string(status);
  }
};

struct NvrtcApi {
  GPUBASE_NVRTC_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  void bind(SharedLibrary& library) { GPUBASE_NVRTC_FUNCTIONS(GPUBASE_BIND_FUNCTION) }
};

}  // namespace gpubase::cuda
