#pragma once

#include <memory>

#include "backend/gpu/driver.h"
#include "backend/gpu/kernel_cache.h"
#include "backend/gpu/transfers.h"
#include "backend/gpu/warning_flags.h"
#include "runtime/device.h"

namespace gpubase::gpu {

// The Backend on any Driver. Its operations are in the files named after them.
class GpuBackend final : public Backend, private Allocator {
 public:
  GpuBackend(const DeviceInfo& info, std::unique_ptr<Driver> driver);

  MemoryPool& pool() override { return pool_; }
  void wait() override { driver().wait(); }
  [[nodiscard]] double launch_work(DType type) const override;
  View view(const void* data, Size bytes) override;
  using Backend::download;
  using Backend::upload;
  void upload(Buffer& to, DType to_type, const HostBlock& from) override {
    upload(Queue::kMain, to, to_type, from);
  }
  void download(const HostBlock& to, const Buffer& from, DType from_type, Size first) override;
  std::unique_ptr<Inlet> open_inlet(DType type, Size length) override;
  using Backend::evaluate;
  void evaluate(const Expr& expression, Buffer& result, Size offset) override;
  std::vector<Summary> reduce(const std::vector<Reduction>& reductions) override;
  void fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) override;
  void scan(const Expr& values, Fold fold, Buffer& result) override;
  void transpose(const Expr& values, Size rows, Buffer& result) override;
  void scatter(const Expr& positions, DType type, Buffer& result) override;
  using Backend::multiply;
  void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                Update update) override;
  bool cholesky(DType type, const MatrixView& a, const Buffer& status) override;
  bool lu(DType type, const MatrixView& a, const Pivots& pivots) override;
  bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) override;
  void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) override;
  void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) override;
  void weighted_gram(const WeightedGram& gram, const Buffer& result) override;
  void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                       ConjugateState& state) override;
  NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                         const std::function<void()>& meanwhile) override;
  std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) override;
  std::unique_ptr<UserKernel> build_kernel(const KernelText& text) override;
  [[nodiscard]] std::vector<std::string> kernel_sources() const override {
    return kernels_.sources();
  }

  // Makes the device current, and refuses in a forked child.
  Driver& driver();
  [[nodiscard]] const DriverLimits& limits() const { return limits_; }
  [[nodiscard]] const Stream& stream() const { return stream_; }
  KernelCache& kernels() { return kernels_; }
  Mailbox& mailbox() { return mailbox_; }
  WarningFlags& warning_flags() { return warning_flags_; }
  // Null if there is none, or if so many multiply-adds are not worth loading it.
  Vendor* vendor_for(double work);
  void upload(Queue queue, const Buffer& to, DType to_type, const HostBlock& from);
  SharedBuffer upload_doubles(const std::vector<double>& values);

  struct Launcher {
    const Stream* stream;
    const char* name;
    Kernel* kernel;
    Size group_size;

    void operator()(Size groups, const Arguments& arguments) const {
      stream->run(Activity::kKernel, name, arguments.moved(),
                  [&] { kernel->launch(groups, group_size, arguments); });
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
  Stream stream_;
  Stream copy_stream_;
  MemoryPool pool_;
  KernelCache kernels_;
  Transfers transfers_;
  Mailbox mailbox_;
  WarningFlags warning_flags_;
};

}  // namespace gpubase::gpu
