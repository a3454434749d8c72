#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <utility>

namespace gpubase {

// Work that goes on behind the program's own, on threads that end when none is left. It must not
// call the program.
class Errand : public std::enable_shared_from_this<Errand> {
 public:
  // Errands start in the order of these calls, but for those that are hurried. Those that
  // `take_turns` hold one lock, so they give way to the errands that the program waits for.
  static std::shared_ptr<Errand> send(std::function<void()> work, bool takes_turns);
  // The time for which this process has waited for errands.
  static double seconds_waited();
  // Forgets those that have not started, and waits for the others. A process must call this before
  // it ends, or a driver's compiler would be destroyed while it runs.
  static void stop_all();

  Errand(std::function<void()> work, bool takes_turns)
      : work_(std::move(work)), takes_turns_(takes_turns) {}

  [[nodiscard]] bool is_done() const;
  // Makes it the next to start.
  void hurry();
  // Starts it at once if it has not started. Throws its error, or if the user asks to stop.
  void wait();

 private:
  friend class ErrandQueue;
  enum class State : std::uint8_t { kIdle, kQueued, kRunning, kDone };

  std::function<void()> work_;
  bool takes_turns_;
  bool is_hurried_ = false;
  State state_ = State::kIdle;
  std::exception_ptr failure_;
};

}  // namespace gpubase
