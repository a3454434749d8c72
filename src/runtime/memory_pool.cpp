#include "runtime/memory_pool.h"

#include <algorithm>
#include <utility>

#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

constexpr Size kSmallestBlock = 512;
// Sixteen classes between powers of two waste at most a sixteenth.
constexpr Size kClassesPerDoubling = 16;
// A collection takes a millisecond or more: not worth asking for with less than this at stake.
constexpr Size kLeastGarbage = 256 * kMiB;
// A block of that size sets off a collection by itself, and so outlives it. A full collection for
// each would take longer than a GPU's work on it, so several may pile up in a share of the device.
constexpr Size kLargeBlocksLeft = 8;
constexpr Size kLargeGarbageShare = 8;
// A driver takes about as long over this many new blocks of that size as R does over a collection.
// Large blocks follow the rule above.
constexpr Size kMostFreshBlocks = 16;
constexpr Size kLeastCostlyBlock = 2 * kMiB;
// Blocks of other sizes that stay cached when the pool has to grow.
constexpr Size kKeptWhenGrowing = 64 * kMiB;
// Bounds the search for a block.
constexpr std::size_t kMostCachedBlocks = 4096;

}  // namespace

MemoryPool::MemoryPool(Allocator& allocator, std::string device, Limits limits)
    : allocator_(allocator),
      device_(std::move(device)),
      limits_(limits),
      enabled_(environment("GPUBASE_POOL") != "off"),
      collect_above_(std::min(kLeastGarbage, limits.capacity / 2)) {
  // recycle() runs in destructors, where the vector must not have to grow.
  cache_.reserve(kMostCachedBlocks + 1);
}

Size MemoryPool::capacity() const { return std::min(limits_.capacity, host().memory_limit); }

Size MemoryPool::room() const {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  return std::max<Size>(0, capacity() - use_.in_use + idle_bytes()) / (kClassesPerDoubling + 1) *
         kClassesPerDoubling;
}

Size MemoryPool::scratch() const { return std::min(capacity() / 16, room() / 3); }

Size MemoryPool::block_size(Size bytes) const {
  if (!enabled_) return std::max<Size>(bytes, 1);
  const Size step = std::max(kSmallestBlock, floor_power_of_two(bytes) / kClassesPerDoubling);
  return std::min(round_up(std::max<Size>(bytes, 1), step), limits_.largest_block);
}

SharedBuffer MemoryPool::allocate(Size bytes) {
  if (bytes > limits_.largest_block) {
    throw Error(ErrorKind::kMemory, "Device " + in_quotes(device_) + " cannot hold " +
                                        format_bytes(bytes) + " in one piece; its limit is " +
                                        format_bytes(limits_.largest_block) +
                                        ". Use smaller data or another device.");
  }
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  const Size size = block_size(bytes);
  if (use_.in_use + size > capacity()) kept_ = nullptr;
  trim(capacity() - use_.in_use);
  void* handle = reuse(size);
  if (handle == nullptr && collect_if_due(size)) handle = reuse(size);
  if (handle == nullptr) handle = grow(size);
  if (handle == nullptr) {
    kept_ = nullptr;
    host().collect(true);
    trim(0);
    handle = grow(size);
  }
  if (handle == nullptr) {
    throw Error(ErrorKind::kMemory,
                "Device " + in_quotes(device_) + " has no room for " + format_bytes(size) + ": " +
                    format_bytes(use_.in_use) + " of " + format_bytes(capacity()) +
                    " are in use by gpubase. Remove arrays that you no longer need, or use "
                    "another device.");
  }
  use_.in_use += size;
  use_.peak = std::max(use_.peak, use_.in_use + use_.cached);
  return {new Buffer{handle, size}, [this](const Buffer* block) {
            recycle(*block);
            delete block;
          }};
}

Size MemoryPool::idle_bytes() const { return kept_.use_count() == 1 ? kept_->bytes : 0; }

MemoryUse MemoryPool::use() const {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  return {use_.in_use - idle_bytes(), use_.cached + idle_bytes(), use_.peak};
}

void MemoryPool::keep(SharedBuffer buffer) {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  kept_ = std::move(buffer);
}

void MemoryPool::forget(const SharedBuffer& buffer) {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  if (kept_ == buffer) kept_ = nullptr;
}

void MemoryPool::empty() {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  kept_ = nullptr;
  trim(0);
  use_.peak = use_.in_use;
  large_block_ = 0;
}

void* MemoryPool::reuse(Size size) {
  const auto found = std::find_if(cache_.rbegin(), cache_.rend(),
                                  [size](const Buffer& block) { return block.bytes == size; });
  if (found == cache_.rend()) return nullptr;
  void* handle = found->handle;
  cache_.erase(std::next(found).base());
  use_.cached -= size;
  return handle;
}

// A quick collection leaves the arrays that were alive during an earlier one, as `x` is in the loop
// `x <- f(x)`. So only a full one shows what is alive. Garbage of either kind may grow to that
// size, which keeps the cost of the collections in proportion to the work.
bool MemoryPool::collect_if_due(Size size) {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  alive_ = std::min(alive_, use_.in_use);
  // R reads an array with its collector off, so some room must always be left for that.
  const Size halfway = alive_ + (capacity() - alive_) / 2;
  const bool is_due =
      use_.in_use + size > std::min(collect_above_, halfway) || fresh_blocks_ >= kMostFreshBlocks;
  if (!is_due || !host().can_collect) return false;
  fresh_blocks_ = 0;
  if (use_.in_use > 0) host().collect(false);
  alive_ = std::min(alive_, use_.in_use);
  if (size >= kLeastGarbage) large_block_ = size;
  const Size in_large = std::min(kLargeBlocksLeft * large_block_, capacity() / kLargeGarbageShare);
  const Size most_garbage =
      std::min(std::max({alive_, kLeastGarbage, in_large}), (capacity() - alive_) / 2);
  if (use_.in_use - alive_ > most_garbage) {
    host().collect(true);
    alive_ = use_.in_use;
    large_block_ = 0;
  }
  const Size held = use_.in_use + size;
  const Size room = std::max<Size>(0, capacity() - held);
  collect_above_ =
      held + std::min(std::max({alive_ + size, kLeastGarbage, in_large / 2}), room / 2);
  return true;
}

void* MemoryPool::grow(Size size) {
  const Size room = capacity() - use_.in_use - size;
  if (room < 0) return nullptr;
  trim(std::min(kKeptWhenGrowing, room));
  if (size >= kLeastCostlyBlock && size < kLeastGarbage) ++fresh_blocks_;
  return allocator_.allocate(size);
}

void MemoryPool::recycle(const Buffer& block) noexcept {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  use_.in_use -= block.bytes;
  use_.cached += block.bytes;
  cache_.push_back(block);
  trim(enabled_ ? limits_.most_cached : 0);
}

void MemoryPool::trim(Size keep) noexcept {
  while (!cache_.empty() && (use_.cached > keep || cache_.size() > kMostCachedBlocks)) {
    allocator_.release(cache_.front().handle);
    use_.cached -= cache_.front().bytes;
    cache_.erase(cache_.begin());
  }
}

}  // namespace gpubase
