#pragma once

#include <algorithm>
#include <functional>

#include "runtime/types.h"

namespace gpubase {

// Runs task(0) ... task(count - 1) on host().threads threads, the caller's among them, and
// rethrows the first exception. Tasks must not call the host or a driver. A side thread that finds
// the workers busy runs its tasks itself.
void parallel_for(Size count, const std::function<void(Size)>& task);

// Cuts [0, length) into pieces of `piece` and runs task(first, count) on each.
template <class Task>
void parallel_pieces(Size length, Size piece, const Task& task) {
  parallel_for(ceil_div(length, piece), [&](Size index) {
    const Size first = index * piece;
    task(first, std::min(piece, length - first));
  });
}

// Whether this thread is running one of several such tasks.
bool is_in_parallel_task();

// For work that is over before another thread would wake: while this lives, and if it `applies`,
// the thread runs all its tasks itself.
class WithoutThreads {
 public:
  explicit WithoutThreads(bool applies);
  WithoutThreads(const WithoutThreads&) = delete;
  WithoutThreads& operator=(const WithoutThreads&) = delete;
  ~WithoutThreads();

 private:
  bool was_in_task_;
};

// Joins the workers; the next parallel_for() starts new ones.
void stop_threads();

}  // namespace gpubase
