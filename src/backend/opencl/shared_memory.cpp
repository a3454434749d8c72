#include "backend/opencl/shared_memory.h"

#include <cstdint>
#include <utility>

namespace gpubase::opencl {
namespace {

// A driver copies, without a word, memory whose start and size are not multiples of these.
constexpr Size kPage = 4096;
constexpr Size kCacheLine = 64;

class CoherentMemory final : public gpu::PinnedMemory {
 public:
  CoherentMemory(const Context& context, void* data, Size bytes)
      : data_(data,
              [&context](void* memory) { context.api.clSVMFree(context.context.get(), memory); }),
        buffer_(context.create("share memory", context.api.clReleaseMemObject,
                               context.api.clCreateBuffer, context.context.get(),
                               kReadWrite | kInGivenMemory, bytes, data)) {}

  [[nodiscard]] void* data() const override { return data_.get(); }
  [[nodiscard]] void* device_handle() const override { return buffer_.get(); }

 private:
  std::shared_ptr<void> data_;
  Owned buffer_;
};

}  // namespace

// A large R vector starts just past a page boundary, so the buffer starts at that boundary. The few
// bytes at each end are in the vector's own pages, and no kernel reads them.
View SharedMemory::view(const void* data, Size bytes) {
  const auto first_byte = static_cast<Size>(bit_cast<std::uintptr_t>(data) % kPage);
  const Size size = round_up(first_byte + bytes, kCacheLine);
  if (size > largest_allocation_) return {};
  void* page = const_cast<std::byte*>(static_cast<const std::byte*>(data) - first_byte);
  Status status = kSuccess;
  Handle handle = context_.api.clCreateBuffer(context_.context.get(), kReadOnly | kInGivenMemory,
                                              size, page, &status);
  if (status != kSuccess) return {};
  const auto release = [&context = context_](const Buffer* buffer) {
    context.finish(context.queue);
    context.api.clReleaseMemObject(buffer->handle);
    delete buffer;
  };
  return {SharedBuffer(new Buffer{handle, size}, release), first_byte};
}

void SharedMemory::with_mapped(gpu::Queue which, const Buffer& buffer, Size offset, Size bytes,
                               bool writes, const Use& use) {
  const Api& api = context_.api;
  Handle queue = context_.queue_of(which);
  Status status = kSuccess;
  void* mapped = api.clEnqueueMapBuffer(queue, buffer.handle, 1, writes ? kMapOverwrite : kMapRead,
                                        offset, bytes, 0, nullptr, context_.event(), &status);
  context_.check(status, "map memory");
  const auto unmap = [&] {
    return api.clEnqueueUnmapMemObject(queue, buffer.handle, mapped, 0, nullptr, context_.event());
  };
  try {
    use(mapped);
  } catch (...) {
    // The user may interrupt a long copy.
    unmap();
    throw;
  }
  context_.check(unmap(), "map memory");
}

std::unique_ptr<gpu::PinnedMemory> SharedMemory::allocate_coherent(Size bytes) const {
  const Api& api = context_.api;
  const bool is_offered =
      api.clSVMAlloc != nullptr && api.clSVMFree != nullptr &&
      (api.device_value<Flags>(context_.device, kSvmSupport) & kHasFineSvm) != 0;
  void* data = is_offered ? api.clSVMAlloc(context_.context.get(), kReadWrite | kFineSvm, bytes, 0)
                          : nullptr;
  return data != nullptr ? std::make_unique<CoherentMemory>(context_, data, bytes) : nullptr;
}

}  // namespace gpubase::opencl
