#pragma once

#include <array>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "backend/gpu/driver.h"
#include "runtime/device_info.h"
#include "runtime/errand.h"

namespace gpubase::gpu {

// A kernel is in inst/kernels/<path>.cl and has the name of that file. Before it come the macros,
// any generated text, and the files in `needs`.
struct KernelSpec {
  const char* path;
  Size group_size;
  std::string macros;
  std::array<const char*, 3> needs{};
  std::string generated_key{};
  std::function<std::string()> generate{};

  [[nodiscard]] const char* name() const { return std::strrchr(path, '/') + 1; }
  [[nodiscard]] std::string key() const {
    return path + std::to_string(group_size) + macros + generated_key;
  }
};

std::string define(const std::string& name, const std::string& value);
std::string define(std::initializer_list<std::pair<const char*, Size>> numbers);

std::string read_kernel_file(const std::string& name);

class KernelCache {
 public:
  KernelCache(Driver& driver, const DeviceInfo& info)
      : driver_(driver), host_(info.id, "host"), has_doubles_(info.has_doubles) {}

  // From memory, else from the disk, else compiled. The user can interrupt the wait.
  Kernel& get(const KernelSpec& spec);
  Kernel& get(const KernelText& text);

  // Has it loaded or compiled behind the program. One that `is_soon` goes before all others.
  void request(const KernelSpec& spec, bool is_soon);
  // Whether get() would give at once a kernel that can run.
  bool is_ready(const KernelSpec& spec);
  // Calls `make_requests`, unless an earlier process saw all its kernels into the disk cache.
  void once_for_machine(const std::function<void()>& make_requests);

  struct Losses {
    int count = 0;
    double seconds = 0;
  };
  // Adds to what doing without the kernel has cost, and gives the total.
  Losses charge(const KernelSpec& spec, double seconds);

  // For tests: the next use of each kernel loads it again. None may be in use.
  void clear();
  // Of the specs, without the prelude.
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }

 private:
  struct Build {
    const KernelText text;
    // Null unless another thread is at work on it, and `kernel` is then that thread's.
    std::shared_ptr<Errand> errand{};
    std::unique_ptr<Kernel> kernel{};
  };

  Build& build_of(const KernelSpec& spec);
  Build& build_of(const KernelText& text);
  // Takes the result of an errand that is done. If it failed, there is no kernel.
  static bool has_kernel(Build& build);
  Kernel& finish(Build& build);
  std::shared_ptr<Errand> send(std::function<void()> work) const;
  // These two may run on any thread.
  [[nodiscard]] std::unique_ptr<Kernel> load(const KernelText& text) const;
  [[nodiscard]] std::unique_ptr<Kernel> compile(const KernelText& text) const;

  Driver& driver_;
  const std::string identity_ = driver_.compiler_identity() + '\n';
  Stream host_;
  bool has_doubles_;
  // Specs of different types may have one source.
  std::unordered_map<std::string, Build*> by_key_;
  std::unordered_map<std::string, Build> by_source_;
  std::unordered_map<std::string, Losses> losses_;
  std::vector<std::string> sources_;
};

}  // namespace gpubase::gpu
