#include "backend/gpu/faults.h"

#include <utility>

#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase::gpu {
namespace {

bool strikes(Fault fault) {
  FaultPlan& plan = fault_plan();
  if (plan.fault != fault) return false;
  const Size left = --plan.countdown;
  return left == 0 || (left < 0 && plan.lasts);
}

void may_fail(Fault fault, ErrorKind kind = ErrorKind::kDevice) {
  if (strikes(fault)) throw Error(kind, "The test driver failed, as it was asked to.");
}

class FaultyKernel final : public Kernel {
 public:
  explicit FaultyKernel(std::unique_ptr<Kernel> real) : real_(std::move(real)) {}

  [[nodiscard]] Size largest_group() const override { return real_->largest_group(); }
  [[nodiscard]] Size local_bytes() const override { return real_->local_bytes(); }

  void launch(Size groups, Size group_size, const Arguments& arguments) override {
    may_fail(Fault::kLaunch);
    real_->launch(groups, group_size, arguments);
  }

  void launch(const Grid& grid, const GridPiece& piece, const Arguments& arguments) override {
    may_fail(Fault::kLaunch);
    real_->launch(grid, piece, arguments);
  }

 private:
  std::unique_ptr<Kernel> real_;
};

// It offers no vendor's library, so that all work passes through it.
class FaultyDriver final : public Driver, private SharedMemory {
 public:
  explicit FaultyDriver(std::unique_ptr<Driver> real) : real_(std::move(real)) {}

  void* allocate(Size bytes) override {
    void* handle = strikes(Fault::kAllocation) ? nullptr : real_->allocate(bytes);
    if (handle != nullptr) ++fault_plan().blocks;
    return handle;
  }

  void release(void* handle) noexcept override {
    --fault_plan().blocks;
    real_->release(handle);
  }

  // This is where a driver reports what went wrong in queued work.
  void wait() override {
    real_->wait();
    may_fail(Fault::kWait);
  }

  std::unique_ptr<PinnedMemory> allocate_pinned(Size bytes) override {
    may_fail(Fault::kAllocation, ErrorKind::kMemory);
    return real_->allocate_pinned(bytes);
  }

  std::unique_ptr<PinnedMemory> allocate_results(Size bytes) override {
    may_fail(Fault::kAllocation, ErrorKind::kMemory);
    return real_->allocate_results(bytes);
  }

  void copy_to_device(Queue queue, const Buffer& to, Size offset, const void* from,
                      Size bytes) override {
    may_fail(Fault::kCopy);
    real_->copy_to_device(queue, to, offset, from, bytes);
  }

  void copy_to_host(void* to, const Buffer& from, Size offset, Size bytes) override {
    may_fail(Fault::kCopy);
    real_->copy_to_host(to, from, offset, bytes);
  }

  Compiled compile(const std::string& source, const std::string& name) override {
    may_fail(Fault::kCompile, ErrorKind::kCompile);
    Compiled compiled = real_->compile(source, name);
    if (compiled.kernel)
      compiled.kernel = std::make_unique<FaultyKernel>(std::move(compiled.kernel));
    return compiled;
  }

  std::unique_ptr<Kernel> load(const std::string& binary, const std::string& name) override {
    may_fail(Fault::kCompile, ErrorKind::kCompile);
    return std::make_unique<FaultyKernel>(real_->load(binary, name));
  }

  SharedMemory* shared_memory() override {
    return real_->shared_memory() != nullptr ? this : nullptr;
  }

  [[nodiscard]] const DriverLimits& limits() const override { return real_->limits(); }
  void activate() override { real_->activate(); }
  std::unique_ptr<Event> make_event() override { return real_->make_event(); }
  std::unique_ptr<Stopwatch> start_stopwatch(Queue queue) override {
    return real_->start_stopwatch(queue);
  }
  [[nodiscard]] const char* prelude() const override { return real_->prelude(); }
  [[nodiscard]] std::string compiler_identity() const override {
    return real_->compiler_identity();
  }

 private:
  View view(const void* data, Size bytes) override {
    return strikes(Fault::kAllocation) ? View{} : real_->shared_memory()->view(data, bytes);
  }

  void with_mapped(Queue queue, const Buffer& buffer, Size offset, Size bytes, bool writes,
                   const Use& use) override {
    may_fail(Fault::kCopy);
    real_->shared_memory()->with_mapped(queue, buffer, offset, bytes, writes, use);
  }

  std::unique_ptr<Driver> real_;
};

}  // namespace

FaultPlan& fault_plan() {
  static FaultPlan plan;
  return plan;
}

std::unique_ptr<Driver> with_faults(std::unique_ptr<Driver> real) {
  if (environment("GPUBASE_TEST_FAULTS").empty()) return real;
  return std::make_unique<FaultyDriver>(std::move(real));
}

}  // namespace gpubase::gpu
