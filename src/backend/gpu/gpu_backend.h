#pragma once

#include <memory>

#include "backend/gpu/driver.h"
#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/transfers.h"
#include "core/backend.h"

namespace gpubase::gpu {

// The Backend on any Driver. Its operations are in the files named after them.
class GpuBackend final : public Backend, private Allocator {
 public:
  GpuBackend(const DeviceInfo& info, std::unique_ptr<Driver> driver);

  MemoryPool& pool() override { return pool_; }
  void wait() override { driver().wait(); }
  SharedBuffer view(const void* /*data*/, Size /*bytes*/) override { return nullptr; }
  void upload(Buffer& to, DType to_type, const void* from, DType from_type, Size count) override;
  void download(void* to, DType to_type, const Buffer& from, DType from_type, Size first,
                Size count) override;
  void evaluate(const Expr& expression, Buffer& result) override;
  std::vector<Summary> reduce(const std::vector<Reduction>& reductions) override;
  void multiply(DType type, const MatrixView& a, const MatrixView& b, Buffer& result) override;
  NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point) override;
  std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) override;
  [[nodiscard]] std::vector<std::string> kernel_sources() const override {
    return kernels_.sources();
  }

  // Makes the device current, and refuses in a forked child.
  Driver& driver();
  [[nodiscard]] const DriverLimits& limits() const { return limits_; }
  Mailbox& mailbox() { return mailbox_; }
  SharedBuffer upload_doubles(const std::vector<double>& values);

  struct Launcher {
    Kernel* kernel;
    Size group_size;

    void operator()(Size groups, const Arguments& arguments) const {
      kernel->launch(groups, group_size, arguments);
    }
  };

  // Calls describe(group_size) with ever smaller groups, until the device can run the kernel.
  Launcher prepare(const std::function<KernelSpec(Size)>& describe);

  // Adds `count` vectors of `width` numbers, in a fixed order.
  void add_partials(DType type, const Buffer& partials, Size count, Size width, const Buffer& sums);

 private:
  void* allocate(Size bytes) override { return driver().allocate(bytes); }
  void release(void* handle) noexcept override;

  int generation_;
  std::unique_ptr<Driver> driver_;
  DriverLimits limits_;
  MemoryPool pool_;
  KernelCache kernels_;
  Transfers transfers_;
  Mailbox mailbox_;
};

}  // namespace gpubase::gpu
