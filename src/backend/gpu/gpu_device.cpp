#include "backend/gpu/gpu_device.h"

#include <algorithm>
#include <utility>

#include "backend/gpu/array/code_generation.h"
#include "backend/gpu/faults.h"
#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/registry.h"

namespace gpubase::gpu {
namespace {

// The largest that AMD's cards allow, and enough to fill any other.
constexpr Size kPreferredGroup = 256;
// A group that takes more leaves no room for others on its compute unit.
constexpr Size kMostLocalMemory = 48 * kKiB;
constexpr Size kSmallestGroup = 16;
// A quarter of the memory may sit in the pool; the rest goes back to other programs.
constexpr Size kCachedShare = 4;
// A smaller product is over in microseconds either way, and not worth loading a vendor's library.
constexpr double kLeastVendorWork = 1 << 21;
// At the driver's cautious rate. A kernel that reaches half of it then takes half a second.
constexpr double kLaunchSeconds = 0.25;
// Less is copied sooner than the driver can map it.
constexpr Size kSmallestView = 64 * kKiB;
// In add_partials: partials for each lane to add, and columns that make a full memory sector.
constexpr Size kPartialsPerLane = 4;
constexpr Size kLeastColumns = 4;

DriverLimits within_preferences(DriverLimits limits) {
  limits.group_size = floor_power_of_two(std::min(limits.group_size, kPreferredGroup));
  limits.local_memory = std::min(limits.local_memory, kMostLocalMemory);
  return limits;
}

}  // namespace

GpuBackend::GpuBackend(const DeviceInfo& info, std::unique_ptr<Driver> driver)
    : Backend(info),
      generation_(process_generation()),
      driver_(with_faults(std::move(driver))),
      limits_(within_preferences(driver_->limits())),
      stream_(info.id, "main", [this] { return driver_->start_stopwatch(Queue::kMain); }),
      copy_stream_(info.id, "copy", [this] { return driver_->start_stopwatch(Queue::kCopy); }),
      pool_(*this, info.id, {info.memory, limits().largest_allocation, info.memory / kCachedShare}),
      kernels_(*driver_, info),
      transfers_(*driver_),
      mailbox_(*driver_, stream_),
      warning_flags_(*driver_, stream_) {}

Driver& GpuBackend::driver() {
  if (generation_ != process_generation()) throw_forked(info().id);
  driver_->activate();
  return *driver_;
}

void GpuBackend::release(void* handle) noexcept {
  if (generation_ == process_generation()) driver_->release(handle);
}

double GpuBackend::launch_work(DType type) const {
  return kLaunchSeconds * (type == DType::kDouble ? limits_.double_rate : limits_.float_rate);
}

View GpuBackend::view(const void* data, Size bytes) {
  if (bytes < kSmallestView) return {};
  SharedMemory* shared = shared_memory_of(driver());
  return shared != nullptr ? shared->view(data, bytes) : View{};
}

void GpuBackend::upload(Queue queue, const Buffer& to, DType to_type, const HostBlock& from) {
  driver();
  if (from.length == 0) return;
  (queue == Queue::kMain ? stream_ : copy_stream_)
      .run(Activity::kUpload, type_name(to_type), from.length * size_of(to_type),
           [&] { transfers_.upload(queue, to, to_type, from); });
}

void GpuBackend::download(const HostBlock& to, const Buffer& from, DType from_type, Size first) {
  driver();
  if (to.length == 0) return;
  stream_.run(Activity::kDownload, type_name(from_type), to.length * size_of(from_type),
              [&] { transfers_.download(to, from, from_type, first); });
}

Vendor* GpuBackend::vendor_for(double work) {
  return work >= kLeastVendorWork ? driver().vendor() : nullptr;
}

SharedBuffer GpuBackend::upload_doubles(const std::vector<double>& values) {
  const auto count = static_cast<Size>(values.size());
  SharedBuffer buffer = pool_.allocate(count * size_of(DType::kDouble));
  upload(*buffer, DType::kDouble, values.data(), DType::kDouble, count);
  return buffer;
}

GpuBackend::Launcher GpuBackend::prepare(const std::function<KernelSpec(Size)>& describe) {
  driver();
  for (Size group = limits().group_size; group >= kSmallestGroup; group /= 2) {
    const KernelSpec spec = describe(group);
    Kernel& kernel = kernels_.get(spec);
    if (kernel.largest_group() >= spec.group_size)
      return {&stream_, spec.name(), &kernel, spec.group_size};
  }
  throw Error(ErrorKind::kDevice, "Device " + in_quotes(info().id) + " cannot run work-groups of " +
                                      std::to_string(kSmallestGroup) + ". Use `device = \"cpu\"`.");
}

void GpuBackend::add_partials(DType type, const Buffer& partials, Size count, Size width,
                              const Buffer& sums) {
  const Launcher launch = prepare([&](Size group) {
    return KernelSpec{"linalg/add_partials", group, define("real", kernel_type(type))};
  });
  const Size lanes =
      std::min(floor_power_of_two(count / kPartialsPerLane), launch.group_size / kLeastColumns);
  launch(ceil_div(width, launch.group_size / lanes),
         Arguments()
             .add(partials, count, width, static_cast<int>(lanes), sums)
             .moves((count + 1) * width * size_of(type)));
}

}  // namespace gpubase::gpu
