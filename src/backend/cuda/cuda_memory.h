#pragma once

#include <map>

#include "backend/cuda/context.h"

namespace gpubase::cuda {

// The driver takes as long for an allocation as for a launch, and waits for the device to free one.
// So small blocks are cut from slabs, and a slab is freed with its last block.
class DeviceMemory {
 public:
  explicit DeviceMemory(const Context& context);

  // 0 if there is no room.
  Address allocate(Size bytes);
  void release(Address block) noexcept;

 private:
  [[nodiscard]] Address from_driver(Size bytes) const;
  void to_driver(Address memory) const noexcept;

  const Context& context_;
  bool uses_slabs_;
  // The number of blocks in each.
  std::map<Address, Size> slabs_;
  Address open_slab_ = 0;
  Size used_ = 0;
};

}  // namespace gpubase::cuda
