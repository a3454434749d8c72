#include "runtime/threads.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/host.h"

namespace gpubase {
namespace {

// Waking a sleeping thread takes longer than the gap between two chunks of a transfer or two
// gradient passes, so an idle worker stays awake this long.
constexpr std::chrono::microseconds kStayAwake{500};
// Spinning threads give way now and then, in case there are more threads than cores.
constexpr int kSpinsPerYield = 64;

thread_local bool is_in_task = false;

template <class Condition>
bool spin_briefly(const Condition& done) {
  for (int spin = 0; spin < kSpinsPerYield; ++spin) {
    if (done()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
  return false;
}

class ThreadPool {
 public:
  explicit ThreadPool(int threads) : threads_(threads) {
    try {
      for (int i = 1; i < threads; ++i) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      // The system allows no more threads: those that started share the work.
    }
  }

  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  ~ThreadPool() {
    stopping_ = true;
    wake();
    for (std::thread& worker : workers_) worker.join();
  }

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] bool is_inherited() const { return generation_ != process_generation(); }

  // Waits for the tasks, not for the workers: one that wakes late delays nothing.
  void run(Size count, const std::function<void(Size)>& task) {
    task_ = &task;
    count_ = count;
    unfinished_ = count;
    unclaimed_ = count;
    if (sleepers_ > 0) wake();
    work();
    while (!spin_briefly([this] { return unfinished_ == 0; })) {
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void wake() {
    { const std::lock_guard<std::mutex> lock(mutex_); }
    woken_.notify_all();
  }

  void work() {
    while (unclaimed_ > 0) {
      const Size ticket = unclaimed_--;
      if (ticket <= 0) return;
      is_in_task = true;
      try {
        (*task_)(count_ - ticket);
      } catch (...) {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (!failure_) failure_ = std::current_exception();
      }
      is_in_task = false;
      --unfinished_;
    }
  }

  void serve() {
    const auto needed = [this] { return unclaimed_ > 0 || stopping_; };
    while (!stopping_) {
      work();
      const auto bedtime = std::chrono::steady_clock::now() + kStayAwake;
      while (!spin_briefly(needed)) {
        if (std::chrono::steady_clock::now() < bedtime) continue;
        std::unique_lock<std::mutex> lock(mutex_);
        ++sleepers_;
        if (!needed()) woken_.wait(lock);
        --sleepers_;
        break;
      }
    }
  }

  const int threads_;
  const int generation_ = process_generation();
  const std::function<void(Size)>* task_ = nullptr;
  Size count_ = 0;
  std::atomic<Size> unclaimed_{0};
  std::atomic<Size> unfinished_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::exception_ptr failure_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::vector<std::thread> workers_;
};

// Not destroyed at exit, where Windows has already ended the threads that it would join.
ThreadPool* pool = nullptr;
std::mutex pool_in_use;

}  // namespace

bool is_in_parallel_task() { return is_in_task; }

WithoutThreads::WithoutThreads(bool applies)
    : was_in_task_(std::exchange(is_in_task, is_in_task || applies)) {}

WithoutThreads::~WithoutThreads() { is_in_task = was_in_task_; }

void stop_threads() {
  // A forked child has the pool's memory and none of its threads.
  if (pool != nullptr && !pool->is_inherited()) delete pool;
  pool = nullptr;
}

void parallel_for(Size count, const std::function<void(Size)>& task) {
  std::unique_lock<std::mutex> turn(pool_in_use, std::defer_lock);
  if (count > 1 && host().threads > 1 && !is_in_task) {
    // The fastest device is on the program's thread, so a side thread must not keep it waiting.
    if (side_thread_stop() == nullptr) {
      turn.lock();
    } else {
      static_cast<void>(turn.try_lock());
    }
  }
  if (!turn.owns_lock()) {
    for (Size index = 0; index < count; ++index) task(index);
    return;
  }
  if (pool == nullptr || pool->is_inherited() || pool->threads() != host().threads) {
    stop_threads();
    pool = new ThreadPool(host().threads);
  }
  pool->run(count, task);
}

}  // namespace gpubase
