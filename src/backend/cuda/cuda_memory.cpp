#include "backend/cuda/cuda_memory.h"

#include "runtime/host.h"

namespace gpubase::cuda {
namespace {

// The driver's own page, which one live block would hold there too.
constexpr Size kSlabBytes = 2 * kMiB;
constexpr Size kLargestCut = kSlabBytes / 16;
constexpr Size kAlignment = 512;

}  // namespace

// A memory checker needs each block on its own.
DeviceMemory::DeviceMemory(const Context& context)
    : context_(context), uses_slabs_(environment("GPUBASE_POOL") != "off") {}

Address DeviceMemory::allocate(Size bytes) {
  if (!uses_slabs_ || bytes > kLargestCut) return from_driver(bytes);
  if (open_slab_ == 0 || used_ + bytes > kSlabBytes) {
    open_slab_ = from_driver(kSlabBytes);
    used_ = 0;
    if (open_slab_ == 0) return 0;
  }
  ++slabs_[open_slab_];
  const Address block = open_slab_ + used_;
  used_ += round_up(bytes, kAlignment);
  return block;
}

void DeviceMemory::release(Address block) noexcept {
  const auto above = slabs_.upper_bound(block);
  if (above == slabs_.begin()) return to_driver(block);
  const auto slab = std::prev(above);
  if (block >= slab->first + kSlabBytes) return to_driver(block);
  if (--slab->second > 0) return;
  if (slab->first == open_slab_) open_slab_ = 0;
  to_driver(slab->first);
  slabs_.erase(slab);
}

Address DeviceMemory::from_driver(Size bytes) const {
  Address memory = 0;
  const Status status = context_.api.cuMemAlloc_v2(&memory, bytes);
  if (status == kOutOfMemory) return 0;
  context_.check(status, "allocate memory");
  return memory;
}

// A collection can get here in the middle of another card's work, so its context is put back.
void DeviceMemory::to_driver(Address memory) const noexcept {
  const DriverApi& api = context_.api;
  if (api.cuCtxPushCurrent_v2(context_.primary) != kSuccess) return;
  api.cuStreamSynchronize(context_.stream);
  api.cuMemFree_v2(memory);
  Handle ours = nullptr;
  api.cuCtxPopCurrent_v2(&ours);
}

}  // namespace gpubase::cuda
