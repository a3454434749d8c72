#pragma once

#include <memory>

#include "backend/gpu/driver.h"
#include "runtime/warning.h"

namespace gpubase::gpu {

// Integers on the device, which kernels set: that after an operation's id when its warning is due,
// and the first, which is never read, when it has been given before.
class WarningFlags {
 public:
  WarningFlags(Driver& driver, const Stream& stream) : driver_(driver), stream_(stream) {}

  const Buffer& buffer();
  // Waits for the device, and moves what was set to pending_warnings().
  void collect();

 private:
  void clear();

  Driver& driver_;
  const Stream& stream_;
  std::unique_ptr<PinnedMemory> pinned_;
  // Not from the pool, as it lasts as long as the device.
  Buffer buffer_;
  // False until the flags have been cleared, which may fail.
  bool is_valid_ = false;
};

}  // namespace gpubase::gpu
