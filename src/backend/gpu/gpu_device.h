#pragma once

#include <memory>

#include "array/backend.h"
#include "backend/gpu/driver.h"
#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/transfers.h"
#include "backend/gpu/warning_flags.h"
#include "linalg/backend.h"
#include "models/backend.h"

namespace gpubase::gpu {

// A device behind any Driver.
class GpuDevice final : public Device, private Allocator {
 public:
  GpuDevice(const DeviceInfo& info, std::unique_ptr<Driver> driver);

  MemoryPool& pool() override { return pool_; }
  void wait() override { driver().wait(); }
  [[nodiscard]] double launch_work(DType type) const override;
  [[nodiscard]] double fixed_launch_work(DType type) const override;
  View view(const void* data, Size bytes) override;
  using Device::download;
  using Device::upload;
  void upload(Buffer& to, DType to_type, const HostBlock& from) override {
    upload(Queue::kMain, to, to_type, from);
  }
  void download(const HostBlock& to, const Buffer& from, DType from_type, Size first) override;
  std::unique_ptr<Inlet> open_inlet(DType type, Size length) override;
  ArrayBackend& arrays() override { return *arrays_; }
  LinalgBackend& linalg() override { return *linalg_; }
  ModelBackend& models() override { return *models_; }
  void foresee(const std::function<void()>& work, bool is_soon) override;
  std::function<void()> capture(const std::function<void()>& work) override;
  [[nodiscard]] std::vector<std::string> kernel_sources() const override {
    return kernels_.sources();
  }

  // Makes the device current, and refuses in a forked child.
  Driver& driver();
  [[nodiscard]] const DriverLimits& limits() const { return limits_; }
  [[nodiscard]] const Stream& stream() const { return stream_; }
  KernelCache& kernels() { return kernels_; }
  Mailbox& mailbox();
  WarningFlags& warning_flags() { return warning_flags_; }
  // Null if there is none. Its first use loads a library, which takes a tenth of a second or more.
  Vendor* vendor();
  void upload(Queue queue, const Buffer& to, DType to_type, const HostBlock& from);
  SharedBuffer upload_as(DType type, const std::vector<double>& values);

  struct Launcher {
    GpuDevice* gpu;
    const char* name;
    // Null while work is only foreseen.
    Kernel* kernel;
    Size group_size;

    void operator()(Size groups, const Arguments& arguments) const;
  };

  // Calls describe(group_size) with ever smaller groups, until the device can run the kernel.
  Launcher prepare(const std::function<KernelSpec(Size)>& describe);

 private:
  void* allocate(Size bytes) override { return driver().allocate(bytes); }
  void release(void* handle) noexcept override;
  Size free_bytes() override { return driver().free_bytes(); }

  // Whether the work is neither foreseen nor captured. Only such work can read a result.
  [[nodiscard]] bool is_plain_work() const {
    return outlook_ == Outlook::kNow && launches_ == nullptr;
  }
  void before_reading() const;

  enum class Outlook : std::uint8_t { kNow, kSoon, kLater };
  Outlook outlook_ = Outlook::kNow;
  // Null unless work is being captured.
  std::vector<std::function<void()>>* launches_ = nullptr;
  int generation_;
  std::unique_ptr<Driver> driver_;
  DriverLimits limits_;
  Stream stream_;
  Stream copy_stream_;
  MemoryPool pool_;
  KernelCache kernels_;
  Transfers transfers_;
  Mailbox mailbox_;
  WarningFlags warning_flags_;
  std::unique_ptr<ArrayBackend> arrays_;
  std::unique_ptr<LinalgBackend> linalg_;
  std::unique_ptr<ModelBackend> models_;
};

}  // namespace gpubase::gpu
