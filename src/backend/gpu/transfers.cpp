#include "backend/gpu/transfers.h"

#include <algorithm>
#include <cstddef>
#include <deque>

#include "core/host.h"
#include "core/host_memory.h"
#include "core/ops.h"
#include "core/threads.h"

namespace gpubase::gpu {
namespace {

// A short transfer is cut into this many chunks, so that the link starts early.
constexpr Size kChunksWanted = 2;
// Below this, a chunk is mostly the driver's overhead.
constexpr Size kSmallestChunk = 1 * kMiB;
// Above this, nothing is gained for the memory that is pinned.
constexpr Size kLargestChunk = 8 * kMiB;
// One thread's share at a time.
constexpr Size kPiece = 32 * kKiB;
constexpr Size kSmallestPinned = 64 * kKiB;

Size chunk_length(Size count, DType type) {
  const Size wanted = floor_power_of_two(count * size_of(type) / kChunksWanted);
  return std::clamp(wanted, kSmallestChunk, kLargestChunk) / size_of(type);
}

Size pinned_size(Size bytes) {
  return std::max(kSmallestPinned, floor_power_of_two(2 * bytes - 1));
}

void copy_chunk(void* to, DType to_type, const void* from, DType from_type, Size length) {
  const bool uncached = to_type == from_type && length * size_of(to_type) >= kSmallestChunk;
  parallel_pieces(length, kPiece / size_of(to_type), [&](Size first, Size count) {
    void* out = static_cast<std::byte*>(to) + first * size_of(to_type);
    const void* in = static_cast<const std::byte*>(from) + first * size_of(from_type);
    if (uncached) {
      copy_uncached(out, in, count * size_of(to_type));
    } else {
      convert(out, to_type, in, from_type, count);
    }
  });
}

}  // namespace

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

void Transfers::upload(const Buffer& to, DType to_type, const void* from, DType from_type,
                       Size count) {
  const Size width = size_of(to_type);
  const Size chunk = chunk_length(count, to_type);
  for (Size at = 0; at < count; at += chunk) {
    if (at > 0) host().poll_interrupt();
    const Size length = std::min(chunk, count - at);
    const Slot& slot = take_slot(length * width);
    copy_chunk(slot.memory->data(), to_type,
               static_cast<const std::byte*>(from) + at * size_of(from_type), from_type, length);
    driver_.copy_to_device(to, at * width, slot.memory->data(), length * width);
    slot.copied->record();
  }
}

void Transfers::download(void* to, DType to_type, const Buffer& from, DType from_type, Size first,
                         Size count) {
  const Size width = size_of(from_type);
  const Size chunk = chunk_length(count, from_type);
  std::deque<const Slot*> arriving;
  Size requested = 0;
  for (Size at = 0; at < count; at += chunk) {
    for (; requested < count && arriving.size() < kSlots; requested += chunk) {
      const Size bytes = std::min(chunk, count - requested) * width;
      const Slot& slot = take_slot(bytes);
      driver_.copy_to_host(slot.memory->data(), from, (first + requested) * width, bytes);
      slot.copied->record();
      arriving.push_back(&slot);
    }
    arriving.front()->copied->wait();
    copy_chunk(static_cast<std::byte*>(to) + at * size_of(to_type), to_type,
               arriving.front()->memory->data(), from_type, std::min(chunk, count - at));
    arriving.pop_front();
  }
}

const Buffer& Mailbox::open(MemoryPool& pool, Size bytes) {
  if (capacity_ < bytes || !pinned_) {
    driver_.wait();
    pinned_ = driver_.allocate_pinned(pinned_size(bytes));
    capacity_ = pinned_size(bytes);
    target_ = nullptr;
  }
  bytes_ = bytes;
  if (pinned_->device_handle() == nullptr) {
    target_ = pool.allocate(bytes);
  } else if (!target_) {
    target_ = std::make_shared<Buffer>(Buffer{pinned_->device_handle(), capacity_});
  }
  return *target_;
}

const void* Mailbox::read() {
  if (pinned_->device_handle() == nullptr) {
    if (bytes_ > 0) {
      stream_.run(Activity::kDownload, "partials", bytes_,
                  [&] { driver_.copy_to_host(pinned_->data(), *target_, 0, bytes_); });
    }
    target_ = nullptr;
  }
  driver_.wait();
  return pinned_->data();
}

}  // namespace gpubase::gpu
