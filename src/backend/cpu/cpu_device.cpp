#include "backend/cpu/cpu_device.h"

#include <array>
#include <cstddef>
#include <new>

#include "backend/cpu/backends.h"
#include "backend/cpu/linalg/multiply.h"
#include "backend/cpu/simd/simd.h"
#include "exec/host_memory.h"
#include "exec/packing.h"
#include "runtime/host.h"
#include "runtime/profile.h"

namespace gpubase::cpu {
namespace {

constexpr std::align_val_t kCacheLine{64};
// Freed memory beyond this goes back to the system, where R may need it.
constexpr Size kMostCached = 256 * kMiB;
// R may have a worker on each core.
constexpr Size kGarbageShare = 16;
// Multiply-adds of a pass between two looks for an interrupt: a fraction of a second of one core.
constexpr double kWorkPerPoll = 2.5e9;

class HostAllocator final : public Allocator {
 public:
  void* allocate(Size bytes) override {
    const auto free = [this](void* data) { release(data); };
    std::unique_ptr<void, decltype(free)> data(::operator new(bytes, kCacheLine, std::nothrow),
                                               free);
    if (data) prepare_pages(data.get(), bytes);
    return data.release();
  }

  void release(void* handle) noexcept override { ::operator delete(handle, kCacheLine); }
};

// Nothing runs beside the copy here, but the block before must last.
class CpuInlet final : public Inlet {
 public:
  CpuInlet(Device& device, DType type, Size length)
      : device_(device),
        type_(type),
        buffers_{device.pool().allocate(length * size_of(type)),
                 device.pool().allocate(length * size_of(type))} {}

  SharedBuffer load(const HostBlock& from) override {
    std::swap(buffers_[0], buffers_[1]);
    device_.upload(*buffers_[0], type_, from);
    return buffers_[0];
  }

 private:
  Device& device_;
  DType type_;
  std::array<SharedBuffer, 2> buffers_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(const DeviceInfo& info)
      : Device(info),
        stream_(info.id, "main"),
        pool_(allocator_, info.id, {capacity(info), capacity(info), kMostCached, kGarbageShare}) {}

  MemoryPool& pool() override { return pool_; }
  void wait() override {}

  [[nodiscard]] double fixed_launch_work(DType /*type*/) const override { return kWorkPerPoll; }

  View view(const void* data, Size bytes) override {
    return {std::make_shared<Buffer>(Buffer{const_cast<void*>(data), bytes})};
  }

  void upload(Buffer& to, DType to_type, const HostBlock& from) override {
    stream_.run(Activity::kUpload, type_name(to_type), from.length * size_of(to_type),
                [&] { pack(to.handle, to_type, from, 0, from.length); });
  }

  void download(const HostBlock& to, const Buffer& from, DType from_type, Size first) override {
    const void* start = static_cast<const std::byte*>(from.handle) + first * size_of(from_type);
    stream_.run(Activity::kDownload, type_name(from_type), to.length * size_of(from_type),
                [&] { unpack(to, 0, to.length, start, from_type); });
  }

  std::unique_ptr<Inlet> open_inlet(DType type, Size length) override {
    return std::make_unique<CpuInlet>(*this, type, length);
  }

  ArrayBackend& arrays() override { return *arrays_; }
  LinalgBackend& linalg() override { return *linalg_; }
  ModelBackend& models() override { return *models_; }

 private:
  static Size capacity(const DeviceInfo& info) {
    return info.memory > 0 ? info.memory : std::numeric_limits<Size>::max() / 4;
  }

  Stream stream_;
  HostAllocator allocator_;
  MemoryPool pool_;
  std::unique_ptr<ArrayBackend> arrays_ = make_array_backend(stream_, pool_);
  std::unique_ptr<LinalgBackend> linalg_ = make_linalg_backend(stream_);
  std::unique_ptr<ModelBackend> models_ = make_model_backend(stream_);
};

}  // namespace

Discovery discover() {
  const std::string name = std::to_string(available_cores()) + " cores, " + simd().name;
  const DeviceInfo info{"cpu", "cpu", name, DeviceKind::kCpu, physical_memory(), true, true};
  const std::string products =
      uses_blas() ? "R's BLAS, which is a tuned one" : "gpubase's own, on threads";
  return {{{info, [info] { return std::make_unique<CpuDevice>(info); }}},
          {{"CPU products", products, ""}}};
}

}  // namespace gpubase::cpu
