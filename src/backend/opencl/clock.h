#pragma once

#include <optional>

#include "backend/opencl/context.h"
#include "runtime/profile.h"

namespace gpubase::opencl {

// A queue that notes times is slower, so one stands in for the usual queue only during a profile.
class Clock {
 public:
  // When the profile's first command was queued, in seconds and in the device's ticks.
  struct Origin {
    double on_host;
    Size on_device;
  };

  explicit Clock(Context& context) : context_(context) {}

  std::unique_ptr<Stopwatch> start_stopwatch();

 private:
  void swap_queues() noexcept;

  Context& context_;
  Owned idle_queue_{nullptr, context_.api.clReleaseCommandQueue};
  Owned idle_copy_queue_{nullptr, context_.api.clReleaseCommandQueue};
  bool is_timing_ = false;
  std::optional<Origin> origin_;
};

}  // namespace gpubase::opencl
