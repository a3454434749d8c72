#include "backend/cuda/cuda_driver.h"

#include <utility>

#include "backend/cuda/cuda_kernel.h"
#include "backend/cuda/cuda_memory.h"
#include "backend/cuda/libraries.h"

namespace gpubase::cuda {
namespace {

// What every CUDA version allows for a kernel's arguments.
constexpr Size kArgumentBytes = 4096;

// For floats, in a multiprocessor of any card.
constexpr double kFewestLanes = 64;

Address address(const Buffer& buffer, Size offset) {
  return bit_cast<Address>(buffer.handle) + offset;
}

using gpu::Queue;

Handle stream_of(const Context& context, Queue queue) {
  return queue == Queue::kMain ? context.stream : context.copy_stream;
}

class CudaEvent final : public gpu::Event {
 public:
  CudaEvent(const Context& context, unsigned flags)
      : context_(context), event_(nullptr, context.api.cuEventDestroy_v2) {
    Handle event = nullptr;
    context.check(context.api.cuEventCreate(&event, flags), "make an event");
    event_.reset(event);
  }

  void record(Queue queue) override {
    context_.check(context_.api.cuEventRecord(event_.get(), stream_of(context_, queue)),
                   "record an event");
  }
  void hold(Queue queue) override {
    context_.check(context_.api.cuStreamWaitEvent(stream_of(context_, queue), event_.get(), 0),
                   "order its work");
  }
  void wait() override {
    context_.check(context_.api.cuEventSynchronize(event_.get()), "finish its work");
  }

  [[nodiscard]] double seconds_since(const CudaEvent& earlier) const {
    float milliseconds = 0;
    context_.check(
        context_.api.cuEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()),
        "read its clock");
    return milliseconds / 1e3;
  }

 private:
  const Context& context_;
  Owned event_;
};

// One moment on both clocks.
struct Origin {
  explicit Origin(const Context& context) : event(context, kEventWithTiming) {
    event.record(Queue::kMain);
    event.wait();
    on_host = host_seconds();
  }

  CudaEvent event;
  double on_host;
};

class CudaStopwatch final : public Stopwatch {
 public:
  CudaStopwatch(const Context& context, Queue queue, std::shared_ptr<const Origin> origin)
      : queue_(queue),
        origin_(std::move(origin)),
        first_(context, kEventWithTiming),
        last_(context, kEventWithTiming) {
    first_.record(queue);
  }

  void stop() override { last_.record(queue_); }

  Interval read() override {
    last_.wait();
    return {origin_->on_host + first_.seconds_since(origin_->event), last_.seconds_since(first_)};
  }

 private:
  Queue queue_;
  std::shared_ptr<const Origin> origin_;
  CudaEvent first_;
  CudaEvent last_;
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
                api.attribute(card.handle, kMostThreads),
                api.attribute(card.handle, kSharedMemory),
                card.info.memory,
                kArgumentBytes,
                {api.attribute(card.handle, kBlockDimX), api.attribute(card.handle, kBlockDimY),
                 api.attribute(card.handle, kBlockDimZ)}} {
    context_.check(api.cuDevicePrimaryCtxRetain(&context_.primary, card.handle), "start");
    context_.check(api.cuCtxSetCurrent(context_.primary), "start");
    context_.check(api.cuStreamCreate(&context_.stream, kStreamNonBlocking), "start");
    context_.check(api.cuStreamCreate(&context_.copy_stream, kStreamNonBlocking), "start");
    const double cycles =
        1e3 * api.attribute(card.handle, kKilohertz) * static_cast<double>(limits_.compute_units);
    limits_.groups_may_wait = true;
    limits_.compiles_in_parallel = true;
    limits_.float_rate = cycles * kFewestLanes;
    limits_.double_rate =
        limits_.float_rate / std::max(1, api.attribute(card.handle, kFloatsPerDouble));
  }

  [[nodiscard]] const gpu::DriverLimits& limits() const override { return limits_; }

  void activate() override {
    context_.check(api().cuCtxSetCurrent(context_.primary), "become current");
  }

  void wait() override {
    context_.check(api().cuStreamSynchronize(context_.stream), "finish its work");
  }

  void* allocate(Size bytes) override { return bit_cast<void*>(memory_.allocate(bytes)); }
  void release(void* handle) noexcept override { memory_.release(bit_cast<Address>(handle)); }

  Size free_bytes() override {
    std::size_t free = 0;
    std::size_t total = 0;
    context_.check(context_.api.cuMemGetInfo_v2(&free, &total), "count its free memory");
    return static_cast<Size>(free);
  }

  std::unique_ptr<gpu::Event> make_event() override {
    return std::make_unique<CudaEvent>(context_, kEventWithoutTiming);
  }

  std::unique_ptr<Stopwatch> start_stopwatch(Queue queue) override {
    if (!origin_) {
      Profile::active()->at_end([this] { origin_ = nullptr; });
      origin_ = std::make_shared<Origin>(context_);
    }
    return std::make_unique<CudaStopwatch>(context_, queue, origin_);
  }

  std::unique_ptr<gpu::PinnedMemory> allocate_pinned(Size bytes) override {
    return std::make_unique<CudaPinnedMemory>(context_, bytes);
  }

  void copy_to_device(Queue queue, const Buffer& to, Size offset, const void* from,
                      Size bytes) override {
    context_.check(
        api().cuMemcpyHtoDAsync_v2(address(to, offset), from, bytes, stream_of(context_, queue)),
        "upload");
  }

  void copy_to_host(void* to, const Buffer& from, Size offset, Size bytes) override {
    context_.check(api().cuMemcpyDtoHAsync_v2(to, address(from, offset), bytes, context_.stream),
                   "download");
  }

  [[nodiscard]] const char* prelude() const override { return "prelude/cuda.cuh"; }

  [[nodiscard]] std::string compiler_identity() const override {
    return "sm_" + std::to_string(architecture_) + ' ' + toolkit_.description();
  }

  gpu::Compiled compile(const std::string& source, const std::string& name) override {
    std::string binary = toolkit_.compile(source, architecture_);
    if (name.empty()) return {};
    return {load(binary, name), std::move(binary)};
  }

  std::unique_ptr<gpu::Kernel> load(const std::string& binary, const std::string& name) override {
    return load_kernel(context_, binary, name);
  }

  gpu::Vendor* vendor() override {
    if (!libraries_) libraries_ = make_libraries(toolkit_, context_.stream);
    return libraries_.get();
  }

 private:
  [[nodiscard]] const DriverApi& api() const { return context_.api; }

  Context context_;
  DeviceMemory memory_{context_};
  Toolkit toolkit_;
  int architecture_;
  gpu::DriverLimits limits_;
  std::unique_ptr<gpu::Vendor> libraries_;
  std::shared_ptr<const Origin> origin_;
};

}  // namespace

std::unique_ptr<gpu::Driver> open_driver(const DriverApi& api, const Toolkit& toolkit,
                                         const Card& card) {
  return std::make_unique<CudaDriver>(api, toolkit, card);
}

}  // namespace gpubase::cuda
