#pragma once

#include <memory>
#include <string>

#include "backend/gpu/vendor.h"
#include "core/profile.h"
#include "core/user_kernel.h"

namespace gpubase::gpu {

struct DriverLimits {
  Size compute_units = 1;
  Size group_size = 1;
  Size local_memory = 0;
  Size largest_allocation = 0;
  Size argument_bytes = 0;
  Sides group_sides{};
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  // May be below the device's limit, if the kernel needs many registers.
  [[nodiscard]] virtual Size largest_group() const = 0;
  // What it declares itself, without its arguments'.
  [[nodiscard]] virtual Size local_bytes() const = 0;
  virtual void launch(Size groups, Size group_size, const Arguments& arguments) = 0;
  // Launches whole groups that cover the grid, and tells the prelude in inst/kernels/user its size.
  virtual void launch(const Grid& grid, const Arguments& arguments) = 0;
};

// A place in the device's queue.
class Event {
 public:
  virtual ~Event() = default;
  virtual void record() = 0;
  // Returns at once if the event was never recorded.
  virtual void wait() = 0;
};

// Host memory that the device can copy at the full speed of the link.
class PinnedMemory {
 public:
  virtual ~PinnedMemory() = default;
  [[nodiscard]] virtual void* data() const = 0;
  // A handle through which kernels can write the memory directly, or nullptr.
  [[nodiscard]] virtual void* device_handle() const = 0;
};

// One device of one API, with one queue that runs in order. It knows no mathematics.
class Driver : public Allocator {
 public:
  [[nodiscard]] virtual const DriverLimits& limits() const = 0;
  // Makes this the calling thread's device.
  virtual void activate() = 0;
  virtual void wait() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;
  // On the device's own clock. Only while there is a profile, and only one runs at a time.
  virtual std::unique_ptr<Stopwatch> start_stopwatch() = 0;

  virtual std::unique_ptr<PinnedMemory> allocate_pinned(Size bytes) = 0;
  // Both are queued, and take pinned memory.
  virtual void copy_to_device(const Buffer& to, Size offset, const void* from, Size bytes) = 0;
  virtual void copy_to_host(void* to, const Buffer& from, Size offset, Size bytes) = 0;

  // The file in inst/kernels that goes before all others.
  [[nodiscard]] virtual const char* prelude() const = 0;
  // Everything but the source that a compiled binary depends on.
  [[nodiscard]] virtual std::string compiler_identity() const = 0;
  virtual std::string compile(const std::string& source) = 0;
  virtual std::unique_ptr<Kernel> load(const std::string& binary, const std::string& name) = 0;

  // Null if the API has none.
  virtual Vendor* vendor() { return nullptr; }
};

}  // namespace gpubase::gpu
