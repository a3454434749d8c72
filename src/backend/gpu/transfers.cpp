#include "backend/gpu/transfers.h"

#include <algorithm>
#include <cstddef>
#include <deque>

#include "exec/packing.h"
#include "runtime/host.h"

namespace gpubase::gpu {
namespace {

// A short transfer is cut into this many chunks, so that the link starts early.
constexpr Size kChunksWanted = 2;
// Below this, a chunk is mostly the driver's overhead.
constexpr Size kSmallestChunk = 1 * kMiB;
// Above this, nothing is gained for the memory that is pinned.
constexpr Size kLargestChunk = 8 * kMiB;
constexpr Size kSmallestPinned = 64 * kKiB;

Size chunk_length(Size count, DType type) {
  const Size wanted = floor_power_of_two(count * size_of(type) / kChunksWanted);
  return std::clamp(wanted, kSmallestChunk, kLargestChunk) / size_of(type);
}

Size pinned_size(Size bytes) {
  return std::max(kSmallestPinned, floor_power_of_two(2 * bytes - 1));
}

}  // namespace

SharedMemory* shared_memory_of(Driver& driver) {
  SharedMemory* shared = driver.shared_memory();
  return shared != nullptr && environment("GPUBASE_ZERO_COPY") != "off" ? shared : nullptr;
}

Transfers::Slot& Transfers::take_slot(Size bytes) {
  Slot& slot = slots_[next_++ % kSlots];
  if (!slot.copied) slot.copied = driver_.make_event();
  slot.copied->wait();
  if (slot.bytes < bytes) {
    slot.memory = driver_.allocate_pinned(pinned_size(bytes));
    slot.bytes = pinned_size(bytes);
  }
  return slot;
}

void Transfers::upload(Queue queue, const Buffer& to, DType to_type, const HostBlock& from) {
  const Size width = size_of(to_type);
  const Size count = from.length;
  // Mapping waits for the queue, which a small upload need not.
  SharedMemory* shared = count * width >= kSmallestPinned ? shared_memory_of(driver_) : nullptr;
  if (shared != nullptr) {
    return shared->with_mapped(queue, to, 0, count * width, true,
                               [&](void* mapped) { pack(mapped, to_type, from, 0, count); });
  }
  const Size chunk = chunk_length(count, to_type);
  for (Size at = 0; at < count; at += chunk) {
    if (at > 0) host().poll_interrupt();
    const Size length = std::min(chunk, count - at);
    const Slot& slot = take_slot(length * width);
    pack(slot.memory->data(), to_type, from, at, length);
    driver_.copy_to_device(queue, to, at * width, slot.memory->data(), length * width);
    slot.copied->record(queue);
  }
}

void Transfers::download(const HostBlock& to, const Buffer& from, DType from_type, Size first) {
  const Size width = size_of(from_type);
  const Size count = to.length;
  SharedMemory* shared = count * width >= kSmallestPinned ? shared_memory_of(driver_) : nullptr;
  if (shared != nullptr) {
    return shared->with_mapped(Queue::kMain, from, first * width, count * width, false,
                               [&](void* mapped) { unpack(to, 0, count, mapped, from_type); });
  }
  const Size chunk = chunk_length(count, from_type);
  std::deque<const Slot*> arriving;
  Size requested = 0;
  for (Size at = 0; at < count; at += chunk) {
    if (at > 0) host().poll_interrupt();
    for (; requested < count && arriving.size() < kSlots; requested += chunk) {
      const Size bytes = std::min(chunk, count - requested) * width;
      const Slot& slot = take_slot(bytes);
      driver_.copy_to_host(slot.memory->data(), from, (first + requested) * width, bytes);
      slot.copied->record(Queue::kMain);
      arriving.push_back(&slot);
    }
    arriving.front()->copied->wait();
    unpack(to, at, std::min(chunk, count - at), arriving.front()->memory->data(), from_type);
    arriving.pop_front();
  }
}

SharedBuffer Mailbox::open(MemoryPool& pool, Size bytes) {
  if (capacity_ < bytes || !pinned_) {
    driver_.wait();
    pinned_ = driver_.allocate_results(pinned_size(bytes));
    capacity_ = pinned_size(bytes);
    void* handle = pinned_->device_handle();
    direct_ = handle != nullptr ? std::make_shared<Buffer>(Buffer{handle, capacity_}) : nullptr;
  }
  bytes_ = bytes;
  return direct_ ? direct_ : pool.allocate(bytes);
}

const void* Mailbox::read(const Buffer& opened, const std::function<void()>& meanwhile) {
  if (!direct_ && bytes_ > 0) {
    stream_.run(Activity::kDownload, "partials", bytes_,
                [&] { driver_.copy_to_host(pinned_->data(), opened, 0, bytes_); });
  }
  if (meanwhile) {
    if (!written_) written_ = driver_.make_event();
    written_->record(Queue::kMain);
    meanwhile();
    written_->wait();
  } else {
    driver_.wait();
  }
  return pinned_->data();
}

}  // namespace gpubase::gpu
