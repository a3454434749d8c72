#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "runtime/device_info.h"
#include "runtime/host_block.h"
#include "runtime/memory_pool.h"
#include "runtime/rates.h"

namespace gpubase {

// Each is declared in the backend.h of its layer.
class ArrayBackend;
class LinalgBackend;
class ModelBackend;

// The host's memory as a buffer, which may begin a little before it.
struct View {
  // Null if the device cannot read it in place. Its end waits for the device.
  SharedBuffer buffer;
  Size first_byte = 0;
};

// Two buffers that take turns, so that one fills while the device works on the other.
class Inlet {
 public:
  virtual ~Inlet() = default;
  // Overwrites the block before the last. Its work must be over, or queued before the last call.
  virtual SharedBuffer load(const HostBlock& from) = 0;
};

// An open device: its memory, and its back end for each layer. Work is done in the order of the
// calls; a call that returns no values may return before its work is done.
class Device {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  virtual MemoryPool& pool() = 0;
  virtual void wait() = 0;

  // Multiply-adds that the device surely does in a fraction of a second. Windows resets the driver
  // of a kernel that runs for two. The first follows its measured rates. The second follows only
  // what the device says of itself, and is for cuts that change the order of a sum.
  [[nodiscard]] virtual double launch_work(DType type) const { return fixed_launch_work(type); }
  [[nodiscard]] virtual double fixed_launch_work(DType type) const = 0;

  // The CPU's are not measured unless rates_of() is asked for them.
  [[nodiscard]] const Rates& rates() const { return rates_; }
  void set_rates(const Rates& rates) { rates_ = rates; }

  // For reading, and only during the host's call.
  virtual View view(const void* data, Size bytes) = 0;
  // Both convert on the host, and are done with the host's memory when they return.
  virtual void upload(Buffer& to, DType to_type, const HostBlock& from) = 0;
  virtual void download(const HostBlock& to, const Buffer& from, DType from_type, Size first) = 0;
  void upload(Buffer& to, DType to_type, const void* from, DType from_type, Size count) {
    upload(to, to_type, HostBlock::of_vector(from, from_type, count));
  }
  void download(void* to, DType to_type, const Buffer& from, DType from_type, Size first,
                Size count) {
    download(HostBlock::of_vector(to, to_type, count), from, from_type, first);
  }
  // For blocks of up to `length` elements.
  virtual std::unique_ptr<Inlet> open_inlet(DType type, Size length) = 0;

  virtual ArrayBackend& arrays() = 0;
  virtual LinalgBackend& linalg() = 0;
  virtual ModelBackend& models() = 0;

  // Goes through the work without computing, up to its first read of a result, and has the kernels
  // that it meets compiled behind the program. `is_soon` puts them before all others.
  virtual void foresee(const std::function<void()>& /*work*/, bool /*is_soon*/) {}

  // Does the work, and gives what queues its kernels again on the same memory, for less of the
  // host's time. What the work uploads stays as it was. It gives nothing if the device has no
  // queue, or if the work reads a result.
  virtual std::function<void()> capture(const std::function<void()>& /*work*/) { return {}; }

  // The source of each of the package's kernels that the device has used.
  [[nodiscard]] virtual std::vector<std::string> kernel_sources() const { return {}; }

 private:
  DeviceInfo info_;
  Rates rates_;
};

}  // namespace gpubase
