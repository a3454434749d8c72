#pragma once

#include <cstdint>
#include <string>

#include "runtime/types.h"

namespace gpubase {

enum class DeviceKind : std::uint8_t { kDiscreteGpu, kIntegratedGpu, kCpu };

struct DeviceInfo {
  std::string id;
  std::string backend;
  std::string name;
  DeviceKind kind = DeviceKind::kCpu;
  Size memory = 0;
  bool has_doubles = false;
  bool unified_memory = false;
  // The versions of all that compiles and runs its kernels.
  std::string driver{};
};

}  // namespace gpubase
