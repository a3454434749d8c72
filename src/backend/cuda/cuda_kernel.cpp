#include "backend/cuda/cuda_kernel.h"

#include <algorithm>
#include <array>
#include <vector>

namespace gpubase::cuda {
namespace {

// Along the second and third dimension of a launch, on every card.
constexpr Size kMostBlocks = 65535;

using Counts = std::array<unsigned, kMostDimensions>;

Counts narrow(const Extents& extents) {
  return {static_cast<unsigned>(extents[0]), static_cast<unsigned>(extents[1]),
          static_cast<unsigned>(extents[2])};
}

// `gpubase_grid` in inst/kernels/user/cuda_items.cuh.
struct GridConstants {
  Counts items;
  Counts first_group;
  unsigned dimensions;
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
    largest_group_ = attribute(kFunctionMostThreads);
    local_bytes_ = attribute(kFunctionSharedBytes);
  }

  [[nodiscard]] Size largest_group() const override { return largest_group_; }
  [[nodiscard]] Size local_bytes() const override { return local_bytes_; }

  void launch(Size groups, Size group_size, const Arguments& arguments) override {
    start(narrow({groups, 1, 1}), narrow({group_size, 1, 1}), arguments);
  }

  void launch(const Grid& grid, const GridPiece& piece, const Arguments& arguments) override {
    Extents first{};
    Extents end{grid.groups(0), grid.groups(1), grid.groups(2)};
    first[piece.axis] = piece.first;
    end[piece.axis] = piece.first + piece.count;
    for (Size z = first[2]; z < end[2]; z += kMostBlocks) {
      for (Size y = first[1]; y < end[1]; y += kMostBlocks) {
        announce(
            {narrow(grid.items), narrow({first[0], y, z}), static_cast<unsigned>(grid.dimensions)});
        start(narrow({end[0] - first[0], std::min(kMostBlocks, end[1] - y),
                      std::min(kMostBlocks, end[2] - z)}),
              narrow(grid.group), arguments);
      }
    }
  }

 private:
  [[nodiscard]] int attribute(int which) const {
    int value = 0;
    context_.check(context_.api.cuFuncGetAttribute(&value, which, function_), "describe a kernel");
    return value;
  }

  // The driver has read ordinary memory by the time that it returns.
  void announce(const GridConstants& constants) {
    if (std::memcmp(&constants, &announced_, sizeof constants) == 0) return;
    Address symbol = 0;
    context_.check(
        context_.api.cuModuleGetGlobal_v2(&symbol, nullptr, module_.get(), "gpubase_grid"),
        "launch a kernel");
    context_.check(
        context_.api.cuMemcpyHtoDAsync_v2(symbol, &constants, sizeof constants, context_.stream),
        "launch a kernel");
    announced_ = constants;
  }

  // A local argument is passed as its offset in the launch's shared memory.
  void start(const Counts& groups, const Counts& group, const Arguments& arguments) {
    const std::vector<Arguments::Slot>& slots = arguments.slots();
    pointers_.resize(slots.size());
    offsets_.resize(slots.size());
    unsigned shared_bytes = 0;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      offsets_[i] = shared_bytes;
      if (slots[i].is_local) shared_bytes += slots[i].bytes;
      pointers_[i] = slots[i].is_local ? &offsets_[i] : const_cast<void*>(arguments.data(slots[i]));
    }
    context_.check(context_.api.cuLaunchKernel(function_, groups[0], groups[1], groups[2], group[0],
                                               group[1], group[2], shared_bytes, context_.stream,
                                               pointers_.data(), nullptr),
                   "launch a kernel");
  }

  const Context& context_;
  Owned module_;
  Handle function_ = nullptr;
  int largest_group_ = 0;
  int local_bytes_ = 0;
  GridConstants announced_{};
  std::vector<void*> pointers_;
  std::vector<unsigned> offsets_;
};

}  // namespace

std::unique_ptr<gpu::Kernel> load_kernel(const Context& context, const std::string& binary,
                                         const std::string& name) {
  return std::make_unique<CudaKernel>(context, binary, name);
}

}  // namespace gpubase::cuda
