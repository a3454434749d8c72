#include "backend/opencl/opencl_driver.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backend/gpu/transfers.h"
#include "backend/opencl/clock.h"
#include "backend/opencl/shared_memory.h"

namespace gpubase::opencl {
namespace {

// Some compilers add a little local memory of their own to a kernel's.
constexpr Size kReservedLocalMemory = 64;
// OpenCL does not say how wide a compute unit is. Intel's have 8 lanes for floats, and those and a
// GeForce's 2 for doubles. Kernels that were written for GPUs make little use of a CPU's.
constexpr double kFewestFloatLanes = 8;
constexpr double kFewestDoubleLanes = 2;
// Recent cards of Intel's have doubles at a small fraction of that, or emulate them.
constexpr Count kIntel = 0x8086;
constexpr double kIntelDoubleLanes = 1.0 / 16;
constexpr double kCpuLanes = 0.25;
// Some drivers report the idle clock, or none.
constexpr Count kLeastMegahertz = 500;
// After so many turns, older versions of Mesa's CPU driver leave a loop without a word.
constexpr Size kLlvmpipeTurns = 65535;

class OpenclKernel final : public gpu::Kernel {
 public:
  OpenclKernel(const Context& context, const Owned& program, const std::string& name)
      : context_(context),
        kernel_(context.create("find a kernel", context.api.clReleaseKernel,
                               context.api.clCreateKernel, program.get(), name.c_str())),
        largest_group_(static_cast<Size>(describe<Bytes>(kKernelGroupSize))),
        local_bytes_(describe<Size>(kKernelLocalMemory)) {}

  [[nodiscard]] Size largest_group() const override { return largest_group_; }
  [[nodiscard]] Size local_bytes() const override { return local_bytes_; }

  void launch(Size groups, Size group_size, const Arguments& arguments) override {
    const Bytes local = group_size;
    const Bytes global = groups * group_size;
    start(1, nullptr, &global, &local, arguments);
  }

  // The offset carries the true size, since every function of a kernel can read it.
  void launch(const Grid& grid, const GridPiece& piece, const Arguments& arguments) override {
    Bytes offset[kMostDimensions];
    Bytes global[kMostDimensions];
    Bytes local[kMostDimensions];
    for (int axis = 0; axis < kMostDimensions; ++axis) {
      offset[axis] = grid.items[axis];
      global[axis] = grid.groups(axis) * grid.group[axis];
      local[axis] = grid.group[axis];
    }
    if (piece.count == grid.groups(piece.axis))
      return start(grid.dimensions, offset, global, local, arguments);
    // The third offset says which piece this is; see inst/kernels/user/opencl.cl.
    global[piece.axis] = piece.count * grid.group[piece.axis];
    offset[2] = 4 * (piece.first + 1) + Size{2} * piece.axis + (grid.dimensions - 1);
    start(kMostDimensions, offset, global, local, arguments);
  }

 private:
  template <class Value>
  [[nodiscard]] Value describe(Count which) const {
    Value value = 0;
    context_.check(context_.api.clGetKernelWorkGroupInfo(kernel_.get(), context_.device, which,
                                                         sizeof value, &value, nullptr),
                   "describe a kernel");
    return value;
  }

  void start(Count dimensions, const Bytes* offset, const Bytes* global, const Bytes* local,
             const Arguments& arguments) {
    Count index = 0;
    for (const auto& slot : arguments.slots()) {
      context_.check(context_.api.clSetKernelArg(kernel_.get(), index++, slot.bytes,
                                                 slot.is_local ? nullptr : arguments.data(slot)),
                     "take a kernel's argument");
    }
    context_.check(
        context_.api.clEnqueueNDRangeKernel(context_.queue.get(), kernel_.get(), dimensions, offset,
                                            global, local, 0, nullptr, context_.event()),
        "launch a kernel");
    context_.check(context_.api.clFlush(context_.queue.get()), "launch a kernel");
  }

  const Context& context_;
  Owned kernel_;
  Size largest_group_;
  Size local_bytes_;
};

class OpenclEvent final : public gpu::Event {
 public:
  explicit OpenclEvent(const Context& context)
      : context_(context), event_(nullptr, context.api.clReleaseEvent) {}

  void record(gpu::Queue which) override {
    Handle queue = context_.queue_of(which);
    Handle event = nullptr;
    context_.check(context_.api.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event),
                   "record an event");
    event_.reset(event);
    context_.check(context_.api.clFlush(queue), "record an event");
  }

  void hold(gpu::Queue which) override {
    Handle event = event_.get();
    if (event == nullptr) return;
    context_.check(
        context_.api.clEnqueueBarrierWithWaitList(context_.queue_of(which), 1, &event, nullptr),
        "order its work");
  }

  void wait() override {
    Handle event = event_.get();
    if (event != nullptr)
      context_.check(context_.api.clWaitForEvents(1, &event), "finish its work");
  }

 private:
  const Context& context_;
  Owned event_;
};

// A buffer in host memory that stays mapped, which is how OpenCL drivers give out pinned memory.
class OpenclPinnedMemory final : public gpu::PinnedMemory {
 public:
  OpenclPinnedMemory(const Context& context, Size bytes)
      : context_(context),
        buffer_(context.create("pin host memory", context.api.clReleaseMemObject,
                               context.api.clCreateBuffer, context.context.get(),
                               kReadWrite | kInHostMemory, bytes, nullptr)) {
    Status status = kSuccess;
    data_ =
        context.api.clEnqueueMapBuffer(context.queue.get(), buffer_.get(), 1, kMapRead | kMapWrite,
                                       0, bytes, 0, nullptr, nullptr, &status);
    context.check(status, "pin host memory");
  }

  ~OpenclPinnedMemory() override {
    context_.api.clEnqueueUnmapMemObject(context_.queue.get(), buffer_.get(), data_, 0, nullptr,
                                         nullptr);
  }

  [[nodiscard]] void* data() const override { return data_; }
  [[nodiscard]] void* device_handle() const override { return nullptr; }

 private:
  const Context& context_;
  Owned buffer_;
  void* data_ = nullptr;
};

gpu::DriverLimits query_limits(const Api& api, Handle device) {
  const auto item_sizes = api.device_value<std::array<Bytes, 8>>(device, kItemSizes);
  const Size units = api.device_value<Count>(device, kComputeUnits);
  const double cycles = 1e6 *
                        std::max(kLeastMegahertz, api.device_value<Count>(device, kMegahertz)) *
                        static_cast<double>(units);
  const bool is_cpu = (api.device_value<Flags>(device, kDeviceType) & kTypeCpu) != 0;
  const double double_lanes =
      api.device_value<Count>(device, kVendor) == kIntel ? kIntelDoubleLanes : kFewestDoubleLanes;
  gpu::DriverLimits limits{
      units,
      static_cast<Size>(std::min(api.device_value<Bytes>(device, kGroupSize), item_sizes[0])),
      api.device_value<Size>(device, kLocalMemory) - kReservedLocalMemory,
      api.device_value<Size>(device, kLargestAllocation),
      api.device_value<Size>(device, kArgumentBytes),
      {static_cast<Size>(item_sizes[0]), static_cast<Size>(item_sizes[1]),
       static_cast<Size>(item_sizes[2])},
      cycles * (is_cpu ? kCpuLanes : kFewestFloatLanes),
      cycles * (is_cpu ? kCpuLanes : double_lanes)};
  if (api.device_text(device, kDeviceName).rfind("llvmpipe", 0) == 0)
    limits.loop_turns = kLlvmpipeTurns;
  return limits;
}

class OpenclDriver final : public gpu::Driver {
 public:
  OpenclDriver(const Api& api, Handle platform, Handle device, const DeviceInfo& info)
      : context_{api, info.id, device, info.has_doubles}, limits_(query_limits(api, device)) {
    const std::intptr_t properties[] = {kContextPlatform, bit_cast<std::intptr_t>(platform), 0};
    context_.context = context_.create("start", api.clReleaseContext, api.clCreateContext,
                                       properties, 1, &device, nullptr, nullptr);
    context_.is_rusticl = query_text(api.clGetPlatformInfo, platform, kPlatformName) == "rusticl";
    // Its compiler can crash on them.
    limits_.takes_structs = !context_.is_rusticl;
    context_.queue = context_.make_queue(0);
    context_.copy_queue = context_.make_queue(0);
    if (api.device_value<Count>(device, kUnifiedMemory) != 0) {
      shared_memory_.emplace(context_, limits_.largest_allocation);
    }
  }

  [[nodiscard]] const gpu::DriverLimits& limits() const override { return limits_; }
  void activate() override {}
  void wait() override { context_.check(context_.finish(context_.queue), "finish its work"); }

  void* allocate(Size bytes) override {
    Status status = kSuccess;
    Handle buffer = api().clCreateBuffer(context_.context.get(),
                                         kReadWrite | (shared_memory_ ? kInHostMemory : 0), bytes,
                                         nullptr, &status);
    Owned owner(buffer, api().clReleaseMemObject);
    // Drivers allocate on first use. Moving the buffer finds out now, when the pool can still act.
    if (status == kSuccess) {
      status = api().clEnqueueMigrateMemObjects(queue(), 1, &buffer, kWithoutContent, 0, nullptr,
                                                nullptr);
    }
    if (is_out_of_memory(status) || status == kOutOfResources) return nullptr;
    context_.check(status, "allocate memory");
    return owner.release();
  }

  void release(void* handle) noexcept override { api().clReleaseMemObject(handle); }

  std::unique_ptr<gpu::Event> make_event() override {
    return std::make_unique<OpenclEvent>(context_);
  }

  std::unique_ptr<Stopwatch> start_stopwatch(gpu::Queue /*queue*/) override {
    return clock_.start_stopwatch();
  }

  std::unique_ptr<gpu::PinnedMemory> allocate_pinned(Size bytes) override {
    return std::make_unique<OpenclPinnedMemory>(context_, bytes);
  }

  std::unique_ptr<gpu::PinnedMemory> allocate_results(Size bytes) override {
    auto coherent = shared_memory_ && gpu::shared_memory_of(*this) != nullptr
                        ? shared_memory_->allocate_coherent(bytes)
                        : nullptr;
    return coherent ? std::move(coherent) : allocate_pinned(bytes);
  }

  gpu::SharedMemory* shared_memory() override {
    return shared_memory_ ? &*shared_memory_ : nullptr;
  }

  void copy_to_device(gpu::Queue which, const Buffer& to, Size offset, const void* from,
                      Size bytes) override {
    context_.check(api().clEnqueueWriteBuffer(context_.queue_of(which), to.handle, 0, offset, bytes,
                                              from, 0, nullptr, context_.event()),
                   "upload");
  }

  void copy_to_host(void* to, const Buffer& from, Size offset, Size bytes) override {
    context_.check(api().clEnqueueReadBuffer(queue(), from.handle, 0, offset, bytes, to, 0, nullptr,
                                             context_.event()),
                   "download");
  }

  [[nodiscard]] const char* prelude() const override { return "prelude/opencl.cl"; }

  [[nodiscard]] std::string compiler_identity() const override {
    std::string identity;
    for (const Count which : {kDeviceName, kDeviceVersion, kDriverVersion}) {
      identity += api().device_text(context_.device, which) + ';';
    }
    return identity + context_.options();
  }

  gpu::Compiled compile(const std::string& source, const std::string& name) override {
    const char* text = source.c_str();
    const Owned program =
        context_.create("take a kernel's source", api().clReleaseProgram,
                        api().clCreateProgramWithSource, context_.context.get(), 1, &text, nullptr);
    context_.build(program);
    if (name.empty()) return {};
    return {std::make_unique<OpenclKernel>(context_, program, name), binary_of(program)};
  }

  std::unique_ptr<gpu::Kernel> load(const std::string& binary, const std::string& name) override {
    const Bytes size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    const Owned program =
        context_.create("load a kernel", api().clReleaseProgram, api().clCreateProgramWithBinary,
                        context_.context.get(), 1, &context_.device, &size, &data, nullptr);
    context_.build(program);
    return std::make_unique<OpenclKernel>(context_, program, name);
  }

 private:
  [[nodiscard]] const Api& api() const { return context_.api; }
  [[nodiscard]] Handle queue() const { return context_.queue.get(); }

  // OpenCL does not promise one.
  [[nodiscard]] std::string binary_of(const Owned& program) const {
    Bytes size = 0;
    api().clGetProgramInfo(program.get(), kBinarySizes, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    char* data = binary.data();
    const bool is_given = size > 0 && api().clGetProgramInfo(program.get(), kBinaries, sizeof data,
                                                             &data, nullptr) == kSuccess;
    return is_given ? binary : "";
  }

  Context context_;
  Clock clock_{context_};
  gpu::DriverLimits limits_;
  std::optional<SharedMemory> shared_memory_;
};

}  // namespace

std::unique_ptr<gpu::Driver> open_driver(const Api& api, Handle platform, Handle device,
                                         const DeviceInfo& info) {
  return std::make_unique<OpenclDriver>(api, platform, device, info);
}

}  // namespace gpubase::opencl
