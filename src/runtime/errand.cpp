#include "runtime/errand.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/host.h"
#include "runtime/profile.h"

namespace gpubase {

class ErrandQueue {
 public:
  using State = Errand::State;

  // Never destroyed, since a forked child has none of its threads.
  static ErrandQueue& get() {
    static auto* const queue = new ErrandQueue;
    return *queue;
  }

  void add(Errand& errand, bool is_next) {
    const std::lock_guard lock(mutex_);
    if (!withdraw(errand)) return;
    errand.state_ = State::kQueued;
    errand.is_hurried_ = is_next;
    queued_.insert(is_next ? queued_.begin() : queued_.end(), errand.shared_from_this());
    threads_of_program_ = host().threads;
    add_servers();
  }

  void wait_for(Errand& errand) {
    std::unique_lock lock(mutex_);
    if (withdraw(errand)) {
      start([this, kept = errand.shared_from_this()] { run(*kept); });
      errand.state_ = State::kRunning;
    }
    for (bool is_done = false; !is_done;) {
      const double start = host_seconds();
      busy_until_ = start + kLullSeconds;
      add_servers();
      is_done = finished_.wait_for(lock, kPollTime, [&] { return errand.state_ == State::kDone; });
      seconds_waited_ += host_seconds() - start;
      lock.unlock();
      host().poll_interrupt();
      lock.lock();
    }
  }

  double seconds_waited() {
    const std::lock_guard lock(mutex_);
    return seconds_waited_;
  }

  bool is_done(const Errand& errand) {
    const std::lock_guard lock(mutex_);
    return errand.state_ == State::kDone;
  }

  void stop() {
    if (generation_ != process_generation()) return;
    std::vector<std::future<void>> threads;
    const std::lock_guard lock(mutex_);
    while (!queued_.empty()) withdraw(*queued_.front());
    // They are joined once the lock is released.
    threads.swap(threads_);
  }

 private:
  static constexpr int kMostServers = 16;
  // NVIDIA's OpenCL does a third of a build outside its lock.
  static constexpr int kMostTakingTurns = 3;
  static constexpr std::chrono::milliseconds kPollTime{50};
  // A program that has just waited for an errand will soon need another.
  static constexpr double kLullSeconds = 0.5;

  // Takes it off the queue. False if it has started.
  bool withdraw(Errand& errand) {
    if (errand.state_ > State::kQueued) return false;
    errand.state_ = State::kIdle;
    const auto is_it = [at = &errand](const auto& queued) { return queued.get() == at; };
    queued_.erase(std::remove_if(queued_.begin(), queued_.end(), is_it), queued_.end());
    return true;
  }

  void start(std::function<void()> work) {
    const auto has_ended = [](const std::future<void>& thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    threads_.erase(std::remove_if(threads_.begin(), threads_.end(), has_ended), threads_.end());
    threads_.push_back(std::async(std::launch::async, std::move(work)));
  }

  // Half of the cores are left to the program, unless it is waiting.
  [[nodiscard]] int wanted_servers() const {
    if (queued_.empty()) return 0;
    const Errand& next = *queued_.front();
    const int most = !next.takes_turns_ ? kMostServers : next.is_hurried_ ? kMostTakingTurns : 1;
    const bool is_waiting = host_seconds() < busy_until_;
    return std::clamp(is_waiting ? threads_of_program_ - 1 : threads_of_program_ / 2, 1, most);
  }

  void add_servers() {
    const int wanted = std::min(wanted_servers(), servers_ + static_cast<int>(queued_.size()));
    for (; servers_ < wanted; ++servers_) start([this] { serve(); });
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (servers_ <= wanted_servers()) {
      const Errand& next = *queued_.front();
      if (next.takes_turns_ && !next.is_hurried_ && host_seconds() < busy_until_) {
        finished_.wait_for(lock, kPollTime);
        continue;
      }
      std::shared_ptr<Errand> errand = std::move(queued_.front());
      queued_.pop_front();
      errand->state_ = State::kRunning;
      lock.unlock();
      run(*std::exchange(errand, nullptr));
      lock.lock();
    }
    --servers_;
  }

  void run(Errand& errand) {
    try {
      std::exchange(errand.work_, nullptr)();
    } catch (...) {
      errand.failure_ = std::current_exception();
    }
    const std::lock_guard lock(mutex_);
    errand.state_ = State::kDone;
    finished_.notify_all();
  }

  const int generation_ = process_generation();
  std::mutex mutex_;
  std::condition_variable finished_;
  std::deque<std::shared_ptr<Errand>> queued_;
  std::vector<std::future<void>> threads_;
  int servers_ = 0;
  int threads_of_program_ = 1;
  double busy_until_ = 0;
  double seconds_waited_ = 0;
};

std::shared_ptr<Errand> Errand::send(std::function<void()> work, bool takes_turns) {
  auto errand = std::make_shared<Errand>(std::move(work), takes_turns);
  ErrandQueue::get().add(*errand, false);
  return errand;
}

double Errand::seconds_waited() { return ErrandQueue::get().seconds_waited(); }

void Errand::stop_all() { ErrandQueue::get().stop(); }

bool Errand::is_done() const { return ErrandQueue::get().is_done(*this); }

void Errand::hurry() { ErrandQueue::get().add(*this, true); }

void Errand::wait() {
  ErrandQueue::get().wait_for(*this);
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace gpubase
