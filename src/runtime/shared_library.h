#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace gpubase {

// A library opened at run time. It is never closed: drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  SharedLibrary() = default;

  // Opens the first of `candidates` that loads. A bare name is searched for by the system.
  static SharedLibrary open(const std::vector<std::filesystem::path>& candidates);

  // The BLAS that this function comes from. R for macOS has another one loaded beside its own.
  static SharedLibrary blas_at(const void* function);
  [[nodiscard]] bool has(const char* symbol) const { return find(symbol) != nullptr; }

  // Keeps our own code in memory after R unloads it: threads, drivers and finalizers point into it.
  static void pin_own();

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  // Why the library did not load, or which function it lacks; empty if all is well.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  template <class Function>
  void bind(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(find(symbol));
    if (function == nullptr && problem_.empty()) problem_ = path_.u8string() + " lacks " + symbol;
  }

 private:
  using AnyFunction = void (*)();
  [[nodiscard]] AnyFunction find(const char* symbol) const;

  void* handle_ = nullptr;
  std::filesystem::path path_;
  std::string problem_;
};

// The one path in GPUBASE_<name>_LIBRARY if that is set, else `usual`.
std::vector<std::filesystem::path> library_candidates(const std::string& name,
                                                      std::vector<std::filesystem::path> usual);

}  // namespace gpubase

// A driver's functions are listed once, as X(symbol, type). These turn the list into members, and
// into the statements that bind them from a SharedLibrary named `library`.
#define GPUBASE_DECLARE_FUNCTION(symbol, ...) std::add_pointer_t<__VA_ARGS__> symbol = nullptr;
#define GPUBASE_BIND_FUNCTION(symbol, ...) library.bind(symbol, #symbol);
// Constants are listed as X(our name, the header's name, value).
#define GPUBASE_DECLARE_CONSTANT(name, official, value) constexpr int name = value;
