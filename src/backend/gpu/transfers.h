#pragma once

#include <array>
#include <memory>

#include "backend/gpu/driver.h"

namespace gpubase::gpu {

// Null also where the user has turned it off.
SharedMemory* shared_memory_of(Driver& driver);

// Moves ordinary host memory through a ring of pinned slots. All threads fill or empty one slot
// while the device copies another; only the calling thread talks to the driver. A device that
// shares the host's memory has its buffer mapped instead.
class Transfers {
 public:
  explicit Transfers(Driver& driver) : driver_(driver) {}

  void upload(Queue queue, const Buffer& to, DType to_type, const HostBlock& from);
  void download(const HostBlock& to, const Buffer& from, DType from_type, Size first);

 private:
  struct Slot {
    std::unique_ptr<PinnedMemory> memory;
    Size bytes = 0;
    std::unique_ptr<Event> copied;
  };

  static constexpr std::size_t kSlots = 4;

  // The next slot of the ring, idle and large enough.
  Slot& take_slot(Size bytes);

  Driver& driver_;
  std::array<Slot, kSlots> slots_;
  std::size_t next_ = 0;
};

// Where kernels leave small results for the host: its own memory, if they can write that.
class Mailbox {
 public:
  Mailbox(Driver& driver, const Stream& stream) : driver_(driver), stream_(stream) {}

  // Valid until the next call.
  SharedBuffer open(MemoryPool& pool, Size bytes);
  // Waits for the work that is queued so far, but not for what `meanwhile` adds.
  const void* read(const Buffer& opened, const std::function<void()>& meanwhile = nullptr);

 private:
  Driver& driver_;
  const Stream& stream_;
  std::unique_ptr<PinnedMemory> pinned_;
  Size capacity_ = 0;
  Size bytes_ = 0;
  SharedBuffer direct_;
  std::unique_ptr<Event> written_;
};

}  // namespace gpubase::gpu
