#include "runtime/host.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

namespace gpubase {

Host& host() {
  static Host instance;
  return instance;
}

const std::atomic<bool>*& side_thread_stop() {
  thread_local const std::atomic<bool>* flag = nullptr;
  return flag;
}

bool Host::collect(bool full) const {
  return side_thread_stop() == nullptr && can_collect && on_collect(full);
}

void Host::poll_interrupt() const {
  if (side_thread_stop() == nullptr) return on_poll();
  if (*side_thread_stop()) throw Stopped();
}

int process_generation() {
  static int generation = 0;
#ifndef _WIN32
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
#endif
  return generation;
}

int available_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::string environment(const std::string& name) {
#ifdef _WIN32
  // The narrow form is in the code page of the process, which need not be UTF-8.
  const wchar_t* value = _wgetenv(std::filesystem::u8path(name).c_str());
  return value != nullptr ? std::filesystem::path(value).u8string() : "";
#else
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
#endif
}

}  // namespace gpubase
