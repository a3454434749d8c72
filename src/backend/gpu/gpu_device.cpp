#include "backend/gpu/gpu_device.h"

#include <algorithm>
#include <utility>

#include "backend/common_kernels.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/faults.h"
#include "backend/gpu/linalg/gpu_linalg.h"
#include "backend/gpu/models/gpu_models.h"
#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/registry.h"
#include "runtime/setting.h"

namespace gpubase::gpu {
namespace {

// The largest that AMD's cards allow, and enough to fill any other.
constexpr Size kPreferredGroup = 256;
// A group that takes more leaves no room for others on its compute unit.
constexpr Size kMostLocalMemory = 48 * kKiB;
constexpr Size kSmallestGroup = 16;
// A quarter of the memory may sit in the pool; the rest goes back to other programs.
constexpr Size kCachedShare = 4;
// Few kernels come near the rate of a product.
constexpr double kCautiousShare = 0.25;
// At a cautious rate. A kernel that reaches half of it then takes half a second.
constexpr double kLaunchSeconds = 0.25;
// Less is copied sooner than the driver can map it.
constexpr Size kSmallestView = 64 * kKiB;

struct NoResult : std::exception {};

DriverLimits within_preferences(DriverLimits limits) {
  limits.group_size = floor_power_of_two(std::min(limits.group_size, kPreferredGroup));
  limits.local_memory = std::min(limits.local_memory, kMostLocalMemory);
  return limits;
}

}  // namespace

GpuDevice::GpuDevice(const DeviceInfo& info, std::unique_ptr<Driver> driver)
    : Device(info),
      generation_(process_generation()),
      driver_(with_faults(std::move(driver))),
      limits_(within_preferences(driver_->limits())),
      stream_(info.id, "main", [this] { return driver_->start_stopwatch(Queue::kMain); }),
      copy_stream_(info.id, "copy", [this] { return driver_->start_stopwatch(Queue::kCopy); }),
      pool_(*this, info.id,
            {info.memory, limits().largest_allocation, info.memory / kCachedShare, kCachedShare}),
      kernels_(*driver_, info),
      transfers_(*driver_),
      mailbox_(*driver_, stream_),
      warning_flags_(*driver_, stream_),
      arrays_(std::make_unique<GpuArrays>(*this)),
      linalg_(std::make_unique<GpuLinalg>(*this)),
      models_(std::make_unique<GpuModels>(*this)) {
  // A driver that computes on the CPU would lose its cores to the compiler.
  if (info.kind != DeviceKind::kCpu)
    kernels_.once_for_machine([&] { foresee_common_kernels(*this); });
}

void GpuDevice::foresee(const std::function<void()>& work, bool is_soon) {
  const Profile::Suspension not_the_users;
  const Setting foreseeing(outlook_, is_soon ? Outlook::kSoon : Outlook::kLater);
  try {
    work();
  } catch (const NoResult&) {
    // Its kernels have been met.
    return;
  } catch (const Error&) {
    // The work itself will report this.
    return;
  }
}

std::function<void()> GpuDevice::capture(const std::function<void()>& work) {
  std::vector<std::function<void()>> launches;
  const Setting capturing(launches_, &launches);
  try {
    std::vector<SharedBuffer> held = pool_.hold_all(work);
    return [this, held = std::move(held), launches = std::move(launches)] {
      driver();
      for (const std::function<void()>& launch : launches) launch();
    };
  } catch (const NoResult&) {
    return {};
  }
}

void GpuDevice::Launcher::operator()(Size groups, const Arguments& arguments) const {
  if (kernel == nullptr) return;
  if (gpu->launches_ != nullptr)
    gpu->launches_->emplace_back([again = *this, groups, arguments] { again(groups, arguments); });
  gpu->stream_.run(Activity::kKernel, name, arguments.moved(),
                   [&] { kernel->launch(groups, group_size, arguments); });
}

void GpuDevice::before_reading() const {
  if (!is_plain_work()) throw NoResult();
}

Mailbox& GpuDevice::mailbox() {
  before_reading();
  return mailbox_;
}

Driver& GpuDevice::driver() {
  if (generation_ != process_generation()) throw_forked(info().id);
  driver_->activate();
  return *driver_;
}

void GpuDevice::release(void* handle) noexcept {
  if (generation_ == process_generation()) driver_->release(handle);
}

double GpuDevice::launch_work(DType type) const {
  const double measured = rates().of(type);
  return measured > 0 ? kLaunchSeconds * kCautiousShare * measured : fixed_launch_work(type);
}

double GpuDevice::fixed_launch_work(DType type) const {
  return kLaunchSeconds * (type == DType::kDouble ? limits_.double_rate : limits_.float_rate);
}

View GpuDevice::view(const void* data, Size bytes) {
  if (bytes < kSmallestView || launches_ != nullptr) return {};
  SharedMemory* shared = shared_memory_of(driver());
  return shared != nullptr ? shared->view(data, bytes) : View{};
}

void GpuDevice::upload(Queue queue, const Buffer& to, DType to_type, const HostBlock& from) {
  driver();
  if (from.length == 0) return;
  (queue == Queue::kMain ? stream_ : copy_stream_)
      .run(Activity::kUpload, type_name(to_type), from.length * size_of(to_type),
           [&] { transfers_.upload(queue, to, to_type, from); });
}

void GpuDevice::download(const HostBlock& to, const Buffer& from, DType from_type, Size first) {
  driver();
  before_reading();
  if (to.length == 0) return;
  stream_.run(Activity::kDownload, type_name(from_type), to.length * size_of(from_type),
              [&] { transfers_.download(to, from, from_type, first); });
}

Vendor* GpuDevice::vendor() { return is_plain_work() ? driver().vendor() : nullptr; }

SharedBuffer GpuDevice::upload_as(DType type, const std::vector<double>& values) {
  const auto count = static_cast<Size>(values.size());
  SharedBuffer buffer = pool_.allocate(count * size_of(type));
  upload(*buffer, type, values.data(), DType::kDouble, count);
  return buffer;
}

GpuDevice::Launcher GpuDevice::prepare(const std::function<KernelSpec(Size)>& describe) {
  driver();
  for (Size group = limits().group_size; group >= kSmallestGroup; group /= 2) {
    const KernelSpec spec = describe(group);
    if (outlook_ != Outlook::kNow) {
      kernels_.request(spec, outlook_ == Outlook::kSoon);
      return {this, spec.name(), nullptr, spec.group_size};
    }
    Kernel& kernel = kernels_.get(spec);
    if (kernel.largest_group() >= spec.group_size)
      return {this, spec.name(), &kernel, spec.group_size};
  }
  throw Error(ErrorKind::kDevice, "Device " + in_quotes(info().id) + " cannot run work-groups of " +
                                      std::to_string(kSmallestGroup) + ". Use `device = \"cpu\"`.");
}

}  // namespace gpubase::gpu
