#pragma once

#include "backend/opencl/context.h"

namespace gpubase::opencl {

class SharedMemory final : public gpu::SharedMemory {
 public:
  SharedMemory(const Context& context, Size largest_allocation)
      : context_(context), largest_allocation_(largest_allocation) {}

  View view(const void* data, Size bytes) override;
  void with_mapped(gpu::Queue which, const Buffer& buffer, Size offset, Size bytes, bool writes,
                   const Use& use) override;

  // Shared virtual memory that the host can read with no command at all, or null.
  [[nodiscard]] std::unique_ptr<gpu::PinnedMemory> allocate_coherent(Size bytes) const;

 private:
  const Context& context_;
  Size largest_allocation_;
};

}  // namespace gpubase::opencl
