#pragma once

// The parts of OpenCL 1.2 that we call. tools/declarations/opencl.cpp checks them against the real
// headers.

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "runtime/shared_library.h"

namespace gpubase::opencl {

using Status = std::int32_t;
using Handle = void*;
using Count = std::uint32_t;
using Flags = std::uint64_t;
using Bytes = std::size_t;

// clang-format off
#define GPUBASE_OPENCL_FUNCTIONS(X) \
  X(clGetPlatformIDs, Status(Count, Handle*, Count*)) \
  X(clGetPlatformInfo, Status(Handle, Count, Bytes, void*, Bytes*)) \
  X(clGetDeviceIDs, Status(Handle, Flags, Count, Handle*, Count*)) \
  X(clGetDeviceInfo, Status(Handle, Count, Bytes, void*, Bytes*)) \
  X(clCreateContext, Handle(const std::intptr_t*, Count, const Handle*, void*, void*, Status*)) \
  X(clReleaseContext, Status(Handle)) \
  X(clCreateCommandQueue, Handle(Handle, Handle, Flags, Status*)) \
  X(clReleaseCommandQueue, Status(Handle)) \
  X(clFlush, Status(Handle)) \
  X(clFinish, Status(Handle)) \
  X(clCreateBuffer, Handle(Handle, Flags, Bytes, void*, Status*)) \
  X(clReleaseMemObject, Status(Handle)) \
  X(clEnqueueMigrateMemObjects, Status(Handle, Count, const Handle*, Flags, Count, const Handle*, \
                                       Handle*)) \
  X(clEnqueueMapBuffer, void*(Handle, Handle, Count, Flags, Bytes, Bytes, Count, const Handle*, \
                              Handle*, Status*)) \
  X(clEnqueueUnmapMemObject, Status(Handle, Handle, void*, Count, const Handle*, Handle*)) \
  X(clEnqueueWriteBuffer, Status(Handle, Handle, Count, Bytes, Bytes, const void*, Count, \
                                 const Handle*, Handle*)) \
  X(clEnqueueReadBuffer, Status(Handle, Handle, Count, Bytes, Bytes, void*, Count, const Handle*, \
                                Handle*)) \
  X(clEnqueueMarkerWithWaitList, Status(Handle, Count, const Handle*, Handle*)) \
  X(clEnqueueBarrierWithWaitList, Status(Handle, Count, const Handle*, Handle*)) \
  X(clWaitForEvents, Status(Count, const Handle*)) \
  X(clGetEventProfilingInfo, Status(Handle, Count, Bytes, void*, Bytes*)) \
  X(clReleaseEvent, Status(Handle)) \
  X(clCreateProgramWithSource, Handle(Handle, Count, const char**, const Bytes*, Status*)) \
  X(clCreateProgramWithBinary, Handle(Handle, Count, const Handle*, const Bytes*, \
                                      const unsigned char**, Status*, Status*)) \
  X(clBuildProgram, Status(Handle, Count, const Handle*, const char*, void*, void*)) \
  X(clGetProgramBuildInfo, Status(Handle, Handle, Count, Bytes, void*, Bytes*)) \
  X(clGetProgramInfo, Status(Handle, Count, Bytes, void*, Bytes*)) \
  X(clReleaseProgram, Status(Handle)) \
  X(clCreateKernel, Handle(Handle, const char*, Status*)) \
  X(clReleaseKernel, Status(Handle)) \
  X(clGetKernelWorkGroupInfo, Status(Handle, Handle, Count, Bytes, void*, Bytes*)) \
  X(clSetKernelArg, Status(Handle, Count, Bytes, const void*)) \
  X(clEnqueueNDRangeKernel, Status(Handle, Handle, Count, const Bytes*, const Bytes*, \
                                   const Bytes*, Count, const Handle*, Handle*))

// Of OpenCL 2.0, so a loader may lack them.
#define GPUBASE_OPENCL_SVM_FUNCTIONS(X) \
  X(clSVMAlloc, void*(Handle, Flags, Bytes, Count)) \
  X(clSVMFree, void(Handle, void*))

#define GPUBASE_OPENCL_CONSTANTS(X) \
  X(kSuccess, CL_SUCCESS, 0) \
  X(kNoDevice, CL_DEVICE_NOT_FOUND, -1) \
  X(kAllocationFailed, CL_MEM_OBJECT_ALLOCATION_FAILURE, -4) \
  X(kOutOfResources, CL_OUT_OF_RESOURCES, -5) \
  X(kOutOfHostMemory, CL_OUT_OF_HOST_MEMORY, -6) \
  X(kEarlierCommandFailed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, -14) \
  X(kInvalidQueue, CL_INVALID_COMMAND_QUEUE, -36) \
  X(kPlatformName, CL_PLATFORM_NAME, 0x0902) \
  X(kTypeCpu, CL_DEVICE_TYPE_CPU, 2) \
  X(kTypeGpu, CL_DEVICE_TYPE_GPU, 4) \
  X(kTypeAccelerator, CL_DEVICE_TYPE_ACCELERATOR, 8) \
  X(kDeviceType, CL_DEVICE_TYPE, 0x1000) \
  X(kComputeUnits, CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002) \
  X(kGroupSize, CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004) \
  X(kItemSizes, CL_DEVICE_MAX_WORK_ITEM_SIZES, 0x1005) \
  X(kMegahertz, CL_DEVICE_MAX_CLOCK_FREQUENCY, 0x100C) \
  X(kLargestAllocation, CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010) \
  X(kArgumentBytes, CL_DEVICE_MAX_PARAMETER_SIZE, 0x1017) \
  X(kGlobalMemory, CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F) \
  X(kLocalMemory, CL_DEVICE_LOCAL_MEM_SIZE, 0x1023) \
  X(kAvailable, CL_DEVICE_AVAILABLE, 0x1027) \
  X(kCompilerAvailable, CL_DEVICE_COMPILER_AVAILABLE, 0x1028) \
  X(kVendor, CL_DEVICE_VENDOR_ID, 0x1001) \
  X(kBoardName, CL_DEVICE_BOARD_NAME_AMD, 0x4038) \
  X(kDeviceName, CL_DEVICE_NAME, 0x102B) \
  X(kDriverVersion, CL_DRIVER_VERSION, 0x102D) \
  X(kDeviceVersion, CL_DEVICE_VERSION, 0x102F) \
  X(kExtensions, CL_DEVICE_EXTENSIONS, 0x1030) \
  X(kFloatSupport, CL_DEVICE_SINGLE_FP_CONFIG, 0x101B) \
  X(kExactDivision, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 1 << 7) \
  X(kDoubleSupport, CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032) \
  X(kUnifiedMemory, CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035) \
  X(kContextPlatform, CL_CONTEXT_PLATFORM, 0x1084) \
  X(kWithProfiling, CL_QUEUE_PROFILING_ENABLE, 2) \
  X(kTimeQueued, CL_PROFILING_COMMAND_QUEUED, 0x1280) \
  X(kTimeStarted, CL_PROFILING_COMMAND_START, 0x1282) \
  X(kTimeEnded, CL_PROFILING_COMMAND_END, 0x1283) \
  X(kReadWrite, CL_MEM_READ_WRITE, 1) \
  X(kReadOnly, CL_MEM_READ_ONLY, 4) \
  X(kInGivenMemory, CL_MEM_USE_HOST_PTR, 8) \
  X(kSvmSupport, CL_DEVICE_SVM_CAPABILITIES, 0x1053) \
  X(kHasFineSvm, CL_DEVICE_SVM_FINE_GRAIN_BUFFER, 2) \
  X(kFineSvm, CL_MEM_SVM_FINE_GRAIN_BUFFER, 1 << 10) \
  X(kMapOverwrite, CL_MAP_WRITE_INVALIDATE_REGION, 4) \
  X(kInHostMemory, CL_MEM_ALLOC_HOST_PTR, 16) \
  X(kMapRead, CL_MAP_READ, 1) \
  X(kMapWrite, CL_MAP_WRITE, 2) \
  X(kWithoutContent, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 2) \
  X(kBinarySizes, CL_PROGRAM_BINARY_SIZES, 0x1165) \
  X(kBinaries, CL_PROGRAM_BINARIES, 0x1166) \
  X(kBuildLog, CL_PROGRAM_BUILD_LOG, 0x1183) \
  X(kKernelGroupSize, CL_KERNEL_WORK_GROUP_SIZE, 0x11B0) \
  X(kKernelLocalMemory, CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)
// clang-format on

GPUBASE_OPENCL_CONSTANTS(GPUBASE_DECLARE_CONSTANT)

// Calls one of the clGet...Info functions for a string. `keys` are its leading arguments.
template <class Query, class... Keys>
std::string query_text(Query query, Keys... keys) {
  Bytes size = 0;
  if (query(keys..., 0, nullptr, &size) != kSuccess) return "";
  std::string text(size, '\0');
  query(keys..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

struct Api {
  GPUBASE_OPENCL_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)
  GPUBASE_OPENCL_SVM_FUNCTIONS(GPUBASE_DECLARE_FUNCTION)

  void bind(SharedLibrary& library) {
    GPUBASE_OPENCL_FUNCTIONS(GPUBASE_BIND_FUNCTION)
    // A copy takes the note of what is missing.
    [this](SharedLibrary library) { GPUBASE_OPENCL_SVM_FUNCTIONS(GPUBASE_BIND_FUNCTION) }(library);
  }

  // Zero where the device does not answer.
  template <class Value>
  [[nodiscard]] Value device_value(Handle device, Count which) const {
    Value value{};
    clGetDeviceInfo(device, which, sizeof value, &value, nullptr);
    return value;
  }

  [[nodiscard]] std::string device_text(Handle device, Count which) const {
    return query_text(clGetDeviceInfo, device, which);
  }
};

}  // namespace gpubase::opencl
