#include "runtime/memory_pool.h"

#include <algorithm>
#include <utility>

#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/profile.h"
#include "runtime/setting.h"

namespace gpubase {
namespace {

constexpr Size kSmallestBlock = 512;
// Sixteen classes between powers of two waste at most a sixteenth.
constexpr Size kClassesPerDoubling = 16;
// A collection takes a millisecond or more: not worth asking for with less than this at stake.
constexpr Size kLeastGarbage = 256 * kMiB;
// A driver takes about as long over this many new blocks of that size as R does over a collection.
constexpr Size kMostFreshBlocks = 16;
constexpr Size kLeastCostlyBlock = 2 * kMiB;
// By so much, blocks of other sizes may take a pool that has to grow past the most that was in use.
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
  most_in_use_ = std::max(most_in_use_, use_.in_use);
  use_.peak = std::max(use_.peak, use_.in_use + use_.cached);
  SharedBuffer buffer(new Buffer{handle, size}, [this](const Buffer* block) {
    recycle(*block);
    delete block;
  });
  if (held_ != nullptr) held_->push_back(buffer);
  return buffer;
}

std::vector<SharedBuffer> MemoryPool::hold_all(const std::function<void()>& work) {
  std::vector<SharedBuffer> held;
  const Setting holding(held_, &held);
  work();
  return held;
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
  use_.peak = most_in_use_ = use_.in_use;
  allowance_ = {};
  collect_above_ = std::min(collect_above_, 2 * use_.in_use + kLeastGarbage);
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
  const Size garbage = use_.in_use + size - alive_;
  const Size most = most_allowed();
  const double start = host_seconds();
  if (use_.in_use > 0) host().collect(false);
  allowance_.after_quick_collection(start, host_seconds(), garbage, most);
  alive_ = std::min(alive_, use_.in_use);
  if (has_too_much_old_garbage()) allowance_.before_full_collection(host_seconds(), garbage, most);
  collect_old_garbage();
  const Size held = use_.in_use + size;
  const Size allowed = alive_ + allowance_.bytes() - held;
  const Size room = std::max<Size>(0, capacity() - held);
  collect_above_ = held + std::min(std::max({alive_ + size, kLeastGarbage, allowed}), room / 2);
  return true;
}

void MemoryPool::expect(Size bytes) {
  if (bytes < kLeastCostlyBlock) return;
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  const Size size = block_size(bytes);
  if (size < allowance_.bytes() && use_.in_use + size > collect_above_) collect_if_due(size);
}

// Several processes that share a card each leave the others room.
Size MemoryPool::most_allowed() {
  const Size reusable = use_.in_use - alive_ + use_.cached;
  return std::min(capacity() - alive_, allocator_.free_bytes() + reusable) / limits_.garbage_share;
}

// Each quick collection leaves some more of it, so the last quarter of the allowance would soon go.
bool MemoryPool::has_too_much_old_garbage() const {
  const Size most = std::max({alive_, kLeastGarbage, allowance_.bytes() / 4 * 3});
  return use_.in_use - alive_ > std::min(most, (capacity() - alive_) / 2);
}

void MemoryPool::collect_old_garbage() {
  int tries = allowance_.bytes() > kLeastGarbage ? allowance_.further_quick_collections() : 0;
  while (tries-- > 0 && has_too_much_old_garbage()) host().collect(false);
  if (!has_too_much_old_garbage()) return;
  const double start = host_seconds();
  if (host().collect(true)) allowance_.after_full_collection(start, host_seconds());
  alive_ = use_.in_use;
}

void* MemoryPool::grow(Size size) {
  const Size room = capacity() - use_.in_use - size;
  if (room < 0) return nullptr;
  const Size allowed = alive_ + allowance_.bytes() - use_.in_use - size;
  // A loop needs the blocks of each of its steps again.
  const Size kept = kKeptWhenGrowing + std::max<Size>(0, most_in_use_ - use_.in_use - size);
  trim(std::min(std::max(kept, allowed), room));
  if (size >= kLeastCostlyBlock && size < kLeastGarbage) ++fresh_blocks_;
  return allocator_.allocate(size);
}

void MemoryPool::recycle(const Buffer& block) noexcept {
  const std::lock_guard<std::recursive_mutex> lock(mutex_);
  use_.in_use -= block.bytes;
  use_.cached += block.bytes;
  cache_.push_back(block);
  trim(enabled_ ? std::max(limits_.most_cached, allowance_.bytes()) : 0);
}

void MemoryPool::trim(Size keep) noexcept {
  while (!cache_.empty() && (use_.cached > keep || cache_.size() > kMostCachedBlocks)) {
    allocator_.release(cache_.front().handle);
    use_.cached -= cache_.front().bytes;
    cache_.erase(cache_.begin());
  }
}

}  // namespace gpubase
