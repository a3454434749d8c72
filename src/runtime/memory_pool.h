#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runtime/garbage_allowance.h"
#include "runtime/types.h"

namespace gpubase {

// Memory on one device. `handle` is an address on the CPU and the driver's own handle elsewhere.
struct Buffer {
  void* handle = nullptr;
  Size bytes = 0;
};

using SharedBuffer = std::shared_ptr<Buffer>;

class Allocator {
 public:
  virtual ~Allocator() = default;
  // Returns nullptr when the device is out of memory.
  virtual void* allocate(Size bytes) = 0;
  virtual void release(void* handle) noexcept = 0;
  // What no process holds, where the driver can say.
  virtual Size free_bytes() { return std::numeric_limits<Size>::max() / 2; }
};

struct MemoryUse {
  Size in_use = 0;
  Size cached = 0;
  // The most that was held, in use and cached together, since the pool was last emptied.
  Size peak = 0;
};

// Reuses freed blocks by size class. R's collector cannot see device memory, so the pool asks for
// collections as its use grows. It must outlive its buffers.
class MemoryPool {
 public:
  struct Limits {
    Size capacity;
    Size largest_block;
    Size most_cached;
    // Garbage may take the free memory divided by this, to save collections.
    Size garbage_share;
  };

  MemoryPool(Allocator& allocator, std::string device, Limits limits);

  SharedBuffer allocate(Size bytes);
  // Does the work, and gives all the buffers that it has allocated. None of them was used twice.
  std::vector<SharedBuffer> hold_all(const std::function<void()>& work);
  // Asks for a collection if the use would have grown enough with `size` more bytes.
  bool collect_if_due(Size size);
  // For a result that will be computed later. If it existed during a collection, it would be old
  // when it dies, so a loop's collection is brought forward.
  void expect(Size bytes);
  // Gives the cached blocks back to the device.
  void empty();
  [[nodiscard]] MemoryUse use() const;
  // Holds one buffer whose contents can be made again, until another takes its place or memory is
  // short. While nothing else refers to it, it counts as cached.
  void keep(SharedBuffer buffer);
  void forget(const SharedBuffer& buffer);
  // The device's memory, or the user's limit if that is lower.
  [[nodiscard]] Size capacity() const;
  [[nodiscard]] Size largest_block() const { return limits_.largest_block; }
  // What new blocks can surely hold within the capacity, whatever their size classes waste.
  [[nodiscard]] Size room() const;
  // The most that an operation should take for itself. It varies only when memory is short.
  [[nodiscard]] Size scratch() const;

 private:
  [[nodiscard]] Size block_size(Size bytes) const;
  [[nodiscard]] Size idle_bytes() const;
  [[nodiscard]] Size most_allowed();
  [[nodiscard]] bool has_too_much_old_garbage() const;
  void collect_old_garbage();
  void* reuse(Size size);
  void* grow(Size size);
  void recycle(const Buffer& block) noexcept;
  void trim(Size keep) noexcept;

  // A collection on the program's thread frees blocks while a side thread drives their device.
  mutable std::recursive_mutex mutex_;
  Allocator& allocator_;
  std::string device_;
  Limits limits_;
  // GPUBASE_POOL=off allocates exact sizes and reuses nothing, so memory checkers see every
  // overrun.
  bool enabled_;
  MemoryUse use_;
  // Since the pool was last emptied.
  Size most_in_use_ = 0;
  Size collect_above_;
  // At most what the last full collection left.
  Size alive_ = 0;
  GarbageAllowance allowance_;
  // Those from the allocator since the last collection.
  Size fresh_blocks_ = 0;
  std::vector<Buffer> cache_;  // oldest first
  std::vector<SharedBuffer>* held_ = nullptr;
  // Last, since it goes to the cache when it is destroyed.
  SharedBuffer kept_;
};

}  // namespace gpubase
