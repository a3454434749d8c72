#pragma once

#include <memory>
#include <string>

#include "backend/cuda/cuda_api.h"
#include "runtime/error.h"

namespace gpubase::cuda {

using Owned = std::unique_ptr<void, Status (*)(void*)>;

// The primary context, which other packages may share, and our own streams in it.
struct Context {
  DriverApi api;
  std::string id;
  Handle primary = nullptr;
  Handle stream = nullptr;
  Handle copy_stream = nullptr;

  void check(Status status, const char* doing) const {
    if (status == kSuccess) return;
    const bool is_lasting = status == kIllegalAddress || status == kLaunchTimeout ||
                            status == kAssertionFailed ||
                            (status >= kStackError && status <= kLaunchFailed);
    throw Error(status == kOutOfMemory ? ErrorKind::kMemory : ErrorKind::kDevice,
                "Device " + in_quotes(id) + " failed to " + doing + " (" + api.error_name(status) +
                    "). " +
                    (is_lasting ? "A kernel went out of bounds or ran too long, and the device's "
                                  "arrays are lost. You must restart R to use it again."
                                : "See `gpu_sitrep()`, or use `device = \"cpu\"`."));
  }
};

}  // namespace gpubase::cuda
