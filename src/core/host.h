#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <string>

#include "core/types.h"

namespace gpubase {

// What the program around the core provides. The callbacks run on its own thread only.
struct Host {
  // Frees unreachable arrays; a collection that is not `full` looks at young objects only.
  std::function<void(bool full)> collect = [](bool) {};
  // Throws if the user asked to stop.
  std::function<void()> poll_interrupt = [] {};
  std::filesystem::path kernel_folder;
  std::filesystem::path cache_folder;
  int threads = 1;
  Size memory_limit = std::numeric_limits<Size>::max();
};

Host& host();

// Differs between a process and its forked children, which inherit neither threads nor drivers.
int process_generation();

// The number of cores that this process may use.
int available_cores();

// The value of an environment variable, or "".
std::string environment(const std::string& name);

}  // namespace gpubase
