#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/gpu/driver.h"
#include "backend/opencl/opencl_api.h"
#include "runtime/error.h"
#include "runtime/profile.h"

namespace gpubase::opencl {

using Owned = std::unique_ptr<void, Status (*)(void*)>;

inline bool is_out_of_memory(Status status) {
  return status == kAllocationFailed || status == kOutOfHostMemory;
}

// How drivers report a fault. The last is NVIDIA's own.
inline bool may_last(Status status) {
  return status == kOutOfResources || status == kEarlierCommandFailed || status == kInvalidQueue ||
         status == -9999;
}

struct TimedCommands {
  std::vector<Handle> events;
  double first_queued = 0;
};

struct Context {
  Api api;
  std::string id;
  Handle device;
  bool has_doubles;
  Owned context{nullptr, api.clReleaseContext};
  Owned queue{nullptr, api.clReleaseCommandQueue};
  Owned copy_queue{nullptr, api.clReleaseCommandQueue};
  // Those of the stopwatch that is running, if any.
  TimedCommands* timed = nullptr;
  bool is_rusticl = false;

  // Older versions of rusticl do not wait for commands that were flushed already.
  Status finish(const Owned& which) const noexcept {
    if (is_rusticl) api.clEnqueueMarkerWithWaitList(which.get(), 0, nullptr, nullptr);
    return api.clFinish(which.get());
  }

  [[nodiscard]] Handle queue_of(gpu::Queue which) const {
    return (which == gpu::Queue::kMain ? queue : copy_queue).get();
  }

  [[nodiscard]] Owned make_queue(Flags properties) const {
    return create("start", api.clReleaseCommandQueue, api.clCreateCommandQueue, context.get(),
                  device, properties);
  }

  // What a command that may be timed takes as its last argument.
  [[nodiscard]] Handle* event() const {
    if (timed == nullptr) return nullptr;
    if (timed->events.empty()) timed->first_queued = host_seconds();
    return &timed->events.emplace_back();
  }

  void check(Status status, const char* doing) const {
    if (status == kSuccess) return;
    throw Error(
        is_out_of_memory(status) ? ErrorKind::kMemory : ErrorKind::kDevice,
        "Device " + in_quotes(id) + " failed to " + doing + " (OpenCL error " +
            std::to_string(status) + "). " +
            (may_last(status) ? "If a kernel went out of bounds or ran too long, you must restart "
                                "R to use the device again."
                              : "See `gpu_sitrep()`, or use `device = \"cpu\"`."));
  }

  // Calls one of the clCreate... functions, whose last argument is the status.
  template <class Create, class... Values>
  Owned create(const char* doing, Status (*release)(Handle), Create make, Values... values) const {
    Status status = kSuccess;
    Owned made(make(values..., &status), release);
    check(status, doing);
    return made;
  }

  // Without -w, some drivers write their warnings to the console. Without exact division, a float's
  // `x / x` need not be 1. A literal such as 0.5 is a double, which a device may lack.
  [[nodiscard]] std::string options() const {
    const bool divides_exactly =
        (api.device_value<std::uint64_t>(device, kFloatSupport) & kExactDivision) != 0;
    return std::string("-w") + (divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "") +
           (has_doubles ? "" : " -cl-single-precision-constant -DGPUBASE_LACKS_DOUBLES") +
           (is_rusticl ? " -DIS_RUSTICL" : "");
  }

  void build(const Owned& program) const {
    const Status status =
        api.clBuildProgram(program.get(), 1, &device, options().c_str(), nullptr, nullptr);
    if (status == kSuccess) return;
    if (may_last(status)) check(status, "compile a kernel");
    throw Error(ErrorKind::kCompile,
                "Device " + in_quotes(id) + " could not compile a kernel (OpenCL error " +
                    std::to_string(status) + "):\n" +
                    query_text(api.clGetProgramBuildInfo, program.get(), device, kBuildLog));
  }
};

}  // namespace gpubase::opencl
