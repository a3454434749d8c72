#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/types.h"

namespace gpubase {

enum class Activity : std::uint8_t { kCompile, kUpload, kKernel, kLibrary, kDownload };

double host_seconds();

// In seconds, with the start moved onto the clock of host_seconds().
struct Interval {
  double start = 0;
  double duration = 0;
};

// Times the work that is queued between its making and stop().
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  virtual void stop() = 0;
  // Waits for that work.
  virtual Interval read() = 0;
};

std::unique_ptr<Stopwatch> start_host_stopwatch();

class Profile {
 public:
  struct Entry {
    std::string device;
    std::string stream;
    Activity activity;
    std::string name;
    Size bytes;
    Interval interval;
  };

  Profile() = default;
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;
  ~Profile();

  // Nothing is recorded while there is one of these.
  class Suspension {
   public:
    Suspension();
    Suspension(const Suspension&) = delete;
    Suspension& operator=(const Suspension&) = delete;
    ~Suspension();

   private:
    Profile* suspended_;
  };

  // Null unless this process is being profiled.
  static Profile* active();
  // Profiles may nest. open() gives the mark for its close(), which gives the entries in between.
  static Size open();
  static std::vector<Entry> close(Size mark);

  void add(Entry entry, std::unique_ptr<Stopwatch> stopwatch);
  // `action` must not throw.
  void at_end(std::function<void()> action);

 private:
  void read_oldest();

  std::mutex mutex_;
  int depth_ = 0;
  std::vector<Entry> entries_;
  // Those of the last entries.
  std::deque<std::unique_ptr<Stopwatch>> unread_;
  std::vector<std::function<void()>> at_end_;
};

// Where things happen one after another: a queue of a device, or the host on its behalf.
class Stream {
 public:
  using Starter = std::function<std::unique_ptr<Stopwatch>()>;

  Stream(std::string device, const char* name, Starter start = start_host_stopwatch)
      : device_(std::move(device)), name_(name), start_(std::move(start)) {}

  // Does the work, and enters it in the profile if there is one. Work that returns false was not
  // done.
  template <class Work>
  bool run(Activity activity, std::string_view name, Size bytes, const Work& work) const {
    Profile* profile = Profile::active();
    std::unique_ptr<Stopwatch> stopwatch = profile != nullptr ? start_() : nullptr;
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
    } else if (!work()) {
      return false;
    }
    if (profile != nullptr) {
      stopwatch->stop();
      profile->add({device_, name_, activity, std::string(name), bytes, {}}, std::move(stopwatch));
    }
    return true;
  }

 private:
  std::string device_;
  const char* name_;
  Starter start_;
};

}  // namespace gpubase
