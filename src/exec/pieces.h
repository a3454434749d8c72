#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "runtime/device.h"

// Long work is cut into pieces of a fraction of a second. Ctrl-C is noticed between two, and
// Windows does not reset the driver, as it does when a kernel runs for two seconds. Where the cuts
// fall must change no result.
namespace gpubase {

// The lengths of pieces, in the caller's units.
struct Pace {
  // Surely short. The later pieces follow the time that the one before them took.
  Size first;
  // Fewer units would leave part of the device idle, so a piece has a multiple of these.
  Size step = 1;
  // If this is below `first`, the pieces are not waited for, and may overlap.
  Size most = std::numeric_limits<Size>::max();
};

// For units that take the device about `work` multiply-adds each.
Pace pace_for(const Device& device, DType type, double work, Size step);

// Waits for the device, unless that is null, and throws if the user has asked to stop.
void pause_between_pieces(Device* device);

void run_long(Device* device, Size count, const Pace& pace,
              const std::function<void(Size, Size)>& run);

// Calls run(first, count) on pieces that cover `count` units. It does not wait for the last one.
template <class Run>
void run_in_pieces(Device* device, Size count, const Pace& pace, const Run& run) {
  if (count > std::min(pace.first, pace.most)) return run_long(device, count, pace, run);
  if (count > 0) run(Size{0}, count);
}

// For tasks on the host's threads whose time is not known.
Pace pace_of_threads();

// As parallel_for() and parallel_pieces(), in pieces.
void run_tasks(Size count, const std::function<void(Size)>& task,
               const Pace& pace = pace_of_threads());

template <class Task>
void run_ranges(Size length, Size range, const Task& task, const Pace& pace = pace_of_threads()) {
  const auto one = [&](Size index) {
    task(index * range, std::min(range, length - index * range));
  };
  run_tasks(ceil_div(length, range), one, pace);
}

// For many steps that are each short: pauses whenever those queued add up to a piece.
class Backlog {
 public:
  Backlog(Device& device, DType type) : device_(device), most_(device.launch_work(type)) {}

  // To be called before a step of so many multiply-adds is queued.
  void add(double work) {
    if (queued_ > 0 && queued_ + work > most_) {
      pause_between_pieces(&device_);
      queued_ = 0;
    }
    queued_ += work;
  }

 private:
  Device& device_;
  double most_;
  double queued_ = 0;
};

}  // namespace gpubase
