#include "backend/cuda/cuda_driver.h"

#include <utility>

#include "backend/cuda/libraries.h"
#include "core/error.h"

namespace gpubase::cuda {
namespace {

// What every CUDA version allows for a kernel's arguments.
constexpr Size kArgumentBytes = 4096;

using Owned = std::unique_ptr<void, Status (*)(void*)>;

Address address(const Buffer& buffer, Size offset) {
  return bit_cast<Address>(buffer.handle) + offset;
}

// The primary context, which other packages may share, and our own stream in it.
struct Context {
  DriverApi api;
  std::string id;
  Handle primary = nullptr;
  Handle stream = nullptr;

  void check(Status status, const char* doing) const {
    if (status == kSuccess) return;
    const bool is_lasting =
        status == kIllegalAddress || status == kLaunchTimeout || status == kLaunchFailed;
    throw Error(status == kOutOfMemory ? ErrorKind::kMemory : ErrorKind::kDevice,
                "Device " + in_quotes(id) + " failed to " + doing + " (" + api.error_name(status) +
                    "). " +
                    (is_lasting ? "Restart R to use it again."
                                : "See `gpu_sitrep()`, or use `device = \"cpu\"`."));
  }
};

class CudaKernel final : public gpu::Kernel {
 public:
  CudaKernel(const Context& context, const std::string& binary, const std::string& name)
      : context_(context), module_(nullptr, context.api.cuModuleUnload) {
    Handle module = nullptr;
    context.check(context.api.cuModuleLoadData(&module, binary.c_str()), "load a kernel");
    module_.reset(module);
    context.check(context.api.cuModuleGetFunction(&function_, module, name.c_str()),
                  "find a kernel");
    context.check(context.api.cuFuncGetAttribute(&largest_group_, kFunctionMostThreads, function_),
                  "describe a kernel");
  }

  [[nodiscard]] Size largest_group() const override { return largest_group_; }

  void launch(Size groups, Size group_size, const gpu::Arguments& arguments) override {
    pointers_.clear();
    for (const auto& slot : arguments.slots()) {
      pointers_.push_back(const_cast<void*>(arguments.data(slot)));
    }
    context_.check(context_.api.cuLaunchKernel(function_, static_cast<unsigned>(groups), 1, 1,
                                               static_cast<unsigned>(group_size), 1, 1, 0,
                                               context_.stream, pointers_.data(), nullptr),
                   "launch a kernel");
  }

 private:
  const Context& context_;
  Owned module_;
  Handle function_ = nullptr;
  int largest_group_ = 0;
  std::vector<void*> pointers_;
};

class CudaEvent final : public gpu::Event {
 public:
  explicit CudaEvent(const Context& context)
      : context_(context), event_(nullptr, context.api.cuEventDestroy_v2) {
    Handle event = nullptr;
    context.check(context.api.cuEventCreate(&event, kEventWithoutTiming), "make an event");
    event_.reset(event);
  }

  void record() override {
    context_.check(context_.api.cuEventRecord(event_.get(), context_.stream), "record an event");
  }
  void wait() override {
    context_.check(context_.api.cuEventSynchronize(event_.get()), "finish its work");
  }

 private:
  const Context& context_;
  Owned event_;
};

class CudaPinnedMemory final : public gpu::PinnedMemory {
 public:
  CudaPinnedMemory(const Context& context, Size bytes) : data_(nullptr, context.api.cuMemFreeHost) {
    void* data = nullptr;
    context.check(context.api.cuMemHostAlloc(&data, bytes, kHostMapped), "pin host memory");
    data_.reset(data);
    if (context.api.cuMemHostGetDevicePointer_v2(&mapped_, data, 0) != kSuccess) mapped_ = 0;
  }

  [[nodiscard]] void* data() const override { return data_.get(); }
  [[nodiscard]] void* device_handle() const override { return bit_cast<void*>(mapped_); }

 private:
  Owned data_;
  Address mapped_ = 0;
};

class CudaDriver final : public gpu::Driver {
 public:
  CudaDriver(const DriverApi& api, Toolkit toolkit, const Card& card)
      : context_{api, card.info.id},
        toolkit_(std::move(toolkit)),
        architecture_(card.architecture),
        limits_{api.attribute(card.handle, kMultiprocessors),
                api.attribute(card.handle, kMostThreads), api.attribute(card.handle, kSharedMemory),
                card.info.memory, kArgumentBytes} {
    context_.check(api.cuDevicePrimaryCtxRetain(&context_.primary, card.handle), "start");
    context_.check(api.cuCtxSetCurrent(context_.primary), "start");
    context_.check(api.cuStreamCreate(&context_.stream, kStreamNonBlocking), "start");
  }

  [[nodiscard]] const gpu::DriverLimits& limits() const override { return limits_; }

  void activate() override {
    context_.check(api().cuCtxSetCurrent(context_.primary), "become current");
  }

  void wait() override {
    context_.check(api().cuStreamSynchronize(context_.stream), "finish its work");
  }

  void* allocate(Size bytes) override {
    Address memory = 0;
    const Status status = api().cuMemAlloc_v2(&memory, bytes);
    if (status == kOutOfMemory) return nullptr;
    context_.check(status, "allocate memory");
    return bit_cast<void*>(memory);
  }

  // A collection can get here in the middle of another card's work, so its context is put back.
  void release(void* handle) noexcept override {
    if (api().cuCtxPushCurrent_v2(context_.primary) != kSuccess) return;
    api().cuStreamSynchronize(context_.stream);
    api().cuMemFree_v2(bit_cast<Address>(handle));
    Handle ours = nullptr;
    api().cuCtxPopCurrent_v2(&ours);
  }

  std::unique_ptr<gpu::Event> make_event() override {
    return std::make_unique<CudaEvent>(context_);
  }

  std::unique_ptr<gpu::PinnedMemory> allocate_pinned(Size bytes) override {
    return std::make_unique<CudaPinnedMemory>(context_, bytes);
  }

  void copy_to_device(const Buffer& to, Size offset, const void* from, Size bytes) override {
    context_.check(api().cuMemcpyHtoDAsync_v2(address(to, offset), from, bytes, context_.stream),
                   "upload");
  }

  void copy_to_host(void* to, const Buffer& from, Size offset, Size bytes) override {
    context_.check(api().cuMemcpyDtoHAsync_v2(to, address(from, offset), bytes, context_.stream),
                   "download");
  }

  [[nodiscard]] const char* prelude() const override { return "cuda_prelude.cuh"; }

  [[nodiscard]] std::string compiler_identity() const override {
    return "sm_" + std::to_string(architecture_) + ' ' + toolkit_.description();
  }

  std::string compile(const std::string& source) override {
    return toolkit_.compile(source, architecture_);
  }

  std::unique_ptr<gpu::Kernel> load(const std::string& binary, const std::string& name) override {
    return std::make_unique<CudaKernel>(context_, binary, name);
  }

  gpu::Vendor* vendor() override {
    if (!libraries_) libraries_ = make_libraries(toolkit_, context_.stream);
    return libraries_.get();
  }

 private:
  [[nodiscard]] const DriverApi& api() const { return context_.api; }

  Context context_;
  Toolkit toolkit_;
  int architecture_;
  gpu::DriverLimits limits_;
  std::unique_ptr<gpu::Vendor> libraries_;
};

}  // namespace

std::unique_ptr<gpu::Driver> open_driver(const DriverApi& api, const Toolkit& toolkit,
                                         const Card& card) {
  return std::make_unique<CudaDriver>(api, toolkit, card);
}

}  // namespace gpubase::cuda
