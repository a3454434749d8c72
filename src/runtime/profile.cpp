#include "runtime/profile.h"

#include <chrono>

#include "runtime/host.h"

namespace gpubase {
namespace {

// Drivers hold resources for each. The oldest of so many is long over, so reading it does not wait.
constexpr std::size_t kMostUnread = 2048;

// A forked child leaves its parent's alone, since that holds the drivers' events.
Profile* current = nullptr;
int current_generation = 0;

class HostStopwatch final : public Stopwatch {
 public:
  void stop() override { interval_.duration = host_seconds() - interval_.start; }
  Interval read() override { return interval_; }

 private:
  Interval interval_{host_seconds(), 0};
};

}  // namespace

double host_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::unique_ptr<Stopwatch> start_host_stopwatch() { return std::make_unique<HostStopwatch>(); }

Profile::~Profile() {
  for (const auto& action : at_end_) action();
}

Profile::Suspension::Suspension() : suspended_(std::exchange(current, nullptr)) {}

Profile::Suspension::~Suspension() { current = suspended_; }

Profile* Profile::active() {
  return current != nullptr && current_generation == process_generation() ? current : nullptr;
}

Size Profile::open() {
  if (active() == nullptr) {
    current = new Profile;
    current_generation = process_generation();
  }
  ++current->depth_;
  return static_cast<Size>(current->entries_.size());
}

std::vector<Profile::Entry> Profile::close(Size mark) {
  Profile* profile = active();
  if (profile == nullptr) return {};
  const std::unique_ptr<Profile> ended(--profile->depth_ == 0 ? std::exchange(current, nullptr)
                                                              : nullptr);
  while (!profile->unread_.empty()) profile->read_oldest();
  return {profile->entries_.begin() + mark, profile->entries_.end()};
}

void Profile::at_end(std::function<void()> action) {
  const std::lock_guard<std::mutex> lock(mutex_);
  at_end_.push_back(std::move(action));
}

void Profile::add(Entry entry, std::unique_ptr<Stopwatch> stopwatch) {
  const std::lock_guard<std::mutex> lock(mutex_);
  entries_.push_back(std::move(entry));
  unread_.push_back(std::move(stopwatch));
  if (unread_.size() > kMostUnread) read_oldest();
}

void Profile::read_oldest() {
  entries_[entries_.size() - unread_.size()].interval = unread_.front()->read();
  unread_.pop_front();
}

}  // namespace gpubase
