#include "exec/pieces.h"

#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

constexpr double kPieceSeconds = 0.15;
// A short piece's time says little, so the next is at most this many times as long.
constexpr double kMostGrowth = 16;
// Work is only estimated, so a first piece has this share of what a launch may do.
constexpr double kFirstShare = 0.125;
constexpr double kMostUnits = 0x1p60;
constexpr Size kFirstTasksPerThread = 2;

Size in_steps(double units, Size step) {
  return std::max<Size>(static_cast<Size>(std::min(units, kMostUnits)) / step, 1) * step;
}

}  // namespace

Pace pace_for(const Device& device, DType type, double work, Size step) {
  return {in_steps(kFirstShare * device.launch_work(type) / work, step), step};
}

Pace pace_of_threads() { return {kFirstTasksPerThread * host().threads, host().threads}; }

void pause_between_pieces(Device* device) {
  if (device != nullptr) device->wait();
  if (!is_in_parallel_task()) host().poll_interrupt();
}

void run_long(Device* device, Size count, const Pace& pace,
              const std::function<void(Size, Size)>& run) {
  const bool is_timed = pace.first <= pace.most;
  Size length = std::min(pace.first, pace.most);
  Size first = 0;
  while (length < count - first) {
    const double start = host_seconds();
    run(first, length);
    first += length;
    pause_between_pieces(is_timed ? device : nullptr);
    if (!is_timed) continue;
    const double growth = std::min(kPieceSeconds / (host_seconds() - start), kMostGrowth);
    length = std::min(in_steps(growth * static_cast<double>(length), pace.step), pace.most);
  }
  run(first, count - first);
}

void run_tasks(Size count, const std::function<void(Size)>& task, const Pace& pace) {
  run_in_pieces(nullptr, count, pace, [&](Size first, Size some) {
    parallel_for(some, [&](Size index) { task(first + index); });
  });
}

}  // namespace gpubase
