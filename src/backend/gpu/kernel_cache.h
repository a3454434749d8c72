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
};

std::string define(const std::string& name, const std::string& value);
std::string define(std::initializer_list<std::pair<const char*, Size>> numbers);

std::string read_kernel_file(const std::string& name);

class KernelCache {
 public:
  KernelCache(Driver& driver, const DeviceInfo& info)
      : driver_(driver), host_(info.id, "host"), has_doubles_(info.has_doubles) {}

  // From memory, else from the disk, else compiled.
  Kernel& get(const KernelSpec& spec);
  Kernel& get(const KernelText& text);
  // For tests: the next use of each kernel loads it again. None may be in use.
  void clear() { kernels_.clear(); }
  // Of the specs, without the prelude.
  [[nodiscard]] const std::vector<std::string>& sources() const { return sources_; }

 private:
  std::unique_ptr<Kernel> build(const KernelText& text);

  Driver& driver_;
  Stream host_;
  bool has_doubles_;
  std::unordered_map<std::string, std::unique_ptr<Kernel>> kernels_;
  std::vector<std::string> sources_;
};

}  // namespace gpubase::gpu
