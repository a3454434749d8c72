#pragma once

#include <functional>
#include <memory>
#include <string>

#include "array/user_kernel.h"
#include "backend/gpu/vendor.h"
#include "runtime/device.h"
#include "runtime/profile.h"

namespace gpubase::gpu {

struct DriverLimits {
  Size compute_units = 1;
  Size group_size = 1;
  Size local_memory = 0;
  Size largest_allocation = 0;
  Size argument_bytes = 0;
  Extents group_extents{};
  // Multiply-adds a second that the device is unlikely to be below.
  double float_rate = 0;
  double double_rate = 0;
  // The most turns that a work-item's loops may take in all.
  Size loop_turns = Size{1} << 34;
  // Whether a kernel may take a struct by value.
  bool takes_structs = true;
  // Whether a work-group may wait for one that has started before it. OpenCL does not promise that.
  bool groups_may_wait = false;
  // OpenCL's drivers hold one lock for most of a build, however many threads ask.
  bool compiles_in_parallel = false;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  // May be below the device's limit, if the kernel needs many registers.
  [[nodiscard]] virtual Size largest_group() const = 0;
  // What it declares itself, without its arguments'.
  [[nodiscard]] virtual Size local_bytes() const = 0;
  virtual void launch(Size groups, Size group_size, const Arguments& arguments) = 0;
  // Launches whole groups, and tells the prelude in inst/kernels/user where they are in the grid.
  // The piece of a grid with three dimensions must be all of it.
  virtual void launch(const Grid& grid, const GridPiece& piece, const Arguments& arguments) = 0;
};

struct Compiled {
  std::unique_ptr<Kernel> kernel;
  // For a later session to load. Empty if the driver gives none.
  std::string binary;
};

// Kernels and most copies go to the first. The second uploads beside them.
enum class Queue : std::uint8_t { kMain, kCopy };

// A place in one of the device's queues.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record(Queue queue) = 0;
  // Both do nothing if the event was never recorded. The second makes the queue wait, not the host.
  virtual void wait() = 0;
  virtual void hold(Queue queue) = 0;
};

// Host memory that the device can copy at the full speed of the link.
class PinnedMemory {
 public:
  virtual ~PinnedMemory() = default;
  [[nodiscard]] virtual void* data() const = 0;
  // A handle through which kernels can write the memory directly, or nullptr.
  [[nodiscard]] virtual void* device_handle() const = 0;
};

// What a device offers that works in the host's own memory.
class SharedMemory {
 public:
  using Use = std::function<void(void*)>;

  virtual ~SharedMemory() = default;
  virtual View view(const void* data, Size bytes) = 0;
  // Waits for the queue, and calls `use` with the address of those bytes.
  virtual void with_mapped(Queue queue, const Buffer& buffer, Size offset, Size bytes, bool writes,
                           const Use& use) = 0;
};

// One device of one API, with two queues that each run in order. It knows no mathematics.
class Driver : public Allocator {
 public:
  [[nodiscard]] virtual const DriverLimits& limits() const = 0;
  // Makes this the calling thread's device.
  virtual void activate() = 0;
  // For the main queue.
  virtual void wait() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  // On the device's own clock. Only while there is a profile, and only one runs at a time.
  virtual std::unique_ptr<Stopwatch> start_stopwatch(Queue queue) = 0;

  virtual std::unique_ptr<PinnedMemory> allocate_pinned(Size bytes) = 0;
  // The same for kernels to write, if the driver has a better kind for that.
  virtual std::unique_ptr<PinnedMemory> allocate_results(Size bytes) {
    return allocate_pinned(bytes);
  }
  // Both are queued, and take pinned memory.
  virtual void copy_to_device(Queue queue, const Buffer& to, Size offset, const void* from,
                              Size bytes) = 0;
  virtual void copy_to_host(void* to, const Buffer& from, Size offset, Size bytes) = 0;

  // Null unless the device shares the host's memory.
  virtual SharedMemory* shared_memory() { return nullptr; }

  // The file in inst/kernels that goes before all others.
  [[nodiscard]] virtual const char* prelude() const = 0;
  // Everything but the source that a compiled binary depends on.
  [[nodiscard]] virtual std::string compiler_identity() const = 0;
  // With an empty name, the source is only checked.
  virtual Compiled compile(const std::string& source, const std::string& name) = 0;
  virtual std::unique_ptr<Kernel> load(const std::string& binary, const std::string& name) = 0;

  // Null if the API has none.
  virtual Vendor* vendor() { return nullptr; }
};

}  // namespace gpubase::gpu
