#include "backend/opencl/clock.h"

#include <utility>

#ifdef __APPLE__
#include <mach/mach_time.h>
#endif

namespace gpubase::opencl {
namespace {

// The standard has nanoseconds. Apple's driver counts Mach ticks, which are longer on Arm.
double tick_seconds() {
#ifdef __APPLE__
  mach_timebase_info_data_t base{};
  mach_timebase_info(&base);
  return 1e-9 * base.numer / base.denom;
#else
  return 1e-9;
#endif
}

class OpenclStopwatch final : public Stopwatch {
 public:
  OpenclStopwatch(Context& context, std::optional<Clock::Origin>& origin)
      : context_(context), origin_(origin) {
    context.timed = &commands_;
  }

  OpenclStopwatch(const OpenclStopwatch&) = delete;
  OpenclStopwatch& operator=(const OpenclStopwatch&) = delete;

  ~OpenclStopwatch() override {
    stop();
    for (Handle event : commands_.events) {
      if (event != nullptr) context_.api.clReleaseEvent(event);
    }
  }

  void stop() final {
    if (context_.timed == &commands_) context_.timed = nullptr;
  }

  Interval read() override {
    const std::vector<Handle>& events = commands_.events;
    context_.check(context_.api.clWaitForEvents(1, &events.back()), "finish its work");
    if (!origin_) origin_ = {commands_.first_queued, time_of(events.front(), kTimeQueued)};
    const Size start = time_of(events.front(), kTimeStarted);
    return {origin_->on_host + static_cast<double>(start - origin_->on_device) * tick_seconds(),
            static_cast<double>(time_of(events.back(), kTimeEnded) - start) * tick_seconds()};
  }

 private:
  [[nodiscard]] Size time_of(Handle event, Count which) const {
    Size time = 0;
    context_.check(context_.api.clGetEventProfilingInfo(event, which, sizeof time, &time, nullptr),
                   "read its clock");
    return time;
  }

  Context& context_;
  std::optional<Clock::Origin>& origin_;
  TimedCommands commands_;
};

}  // namespace

std::unique_ptr<Stopwatch> Clock::start_stopwatch() {
  if (!is_timing_) {
    if (!idle_queue_) idle_queue_ = context_.make_queue(kWithProfiling);
    if (!idle_copy_queue_) idle_copy_queue_ = context_.make_queue(kWithProfiling);
    Profile::active()->at_end([this] { swap_queues(); });
    swap_queues();
  }
  return std::make_unique<OpenclStopwatch>(context_, origin_);
}

// If the work fails, the next command reports it.
void Clock::swap_queues() noexcept {
  context_.finish(context_.queue);
  context_.finish(context_.copy_queue);
  std::swap(context_.queue, idle_queue_);
  std::swap(context_.copy_queue, idle_copy_queue_);
  is_timing_ = !is_timing_;
  origin_.reset();
}

}  // namespace gpubase::opencl
