#pragma once

#include <atomic>
#include <exception>
#include <filesystem>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "runtime/types.h"

namespace gpubase {

// What the program around the core provides.
struct Host {
  // Frees unreachable arrays; a collection that is not `full` looks at young objects only.
  // False if there could be none.
  bool collect(bool full) const;
  // Throws if the user asked to stop.
  void poll_interrupt() const;

  // These two serve those, on the program's own thread only.
  std::function<bool(bool full)> on_collect = [](bool) { return false; };
  std::function<void()> on_poll = [] {};
  std::filesystem::path kernel_folder;
  std::filesystem::path cache_folder;
  // The folders in which the program's packages are installed.
  std::vector<std::filesystem::path> package_libraries;
  std::string package_version;
  // False while the program has turned its collector off.
  bool can_collect = true;
  int threads = 1;
  Size memory_limit = std::numeric_limits<Size>::max();
};

Host& host();

// Set on a thread that drives a device beside the program's own. Its polls throw `Stopped` once the
// flag is true.
const std::atomic<bool>*& side_thread_stop();
struct Stopped : std::exception {};

// Differs between a process and its forked children, which inherit neither threads nor drivers.
int process_generation();

// The number of cores that this process may use.
int available_cores();

// The value of an environment variable in UTF-8, or "".
std::string environment(const std::string& name);

}  // namespace gpubase
