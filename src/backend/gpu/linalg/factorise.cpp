#include <algorithm>

#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/gpu_linalg.h"

namespace gpubase::gpu {
namespace {

// A block of this order fits the local memory of any device.
constexpr Size kBlockOrder = 32;
// One group updates a whole panel for each of its columns, so a panel is narrow.
constexpr Size kPanelWidth = 8;
// With a work-item for each column, small groups spread over more compute units.
constexpr Size kColumnsPerGroup = 64;
// Below this order, our own kernels are done long before a vendor's solver has loaded.
constexpr Size kLeastVendorOrder = 256;

GpuDevice::Launcher prepare_block(GpuDevice& gpu, const char* path, DType type, Size width,
                                  Size most_items) {
  return gpu.prepare([&](Size group) {
    return KernelSpec{path, std::min(group, most_items),
                      define("real", kernel_type(type)) + define({{"WIDTH", width}})};
  });
}

Vendor* solver_for(GpuDevice& gpu, const MatrixView& a) {
  return a.columns >= kLeastVendorOrder ? gpu.driver().vendor() : nullptr;
}

}  // namespace

bool GpuLinalg::cholesky(DType type, const MatrixView& a, const Buffer& status) {
  if (a.rows > kBlockOrder) {
    // The place in `status` counts from the block's corner, so only a whole matrix may report.
    Vendor* vendor = a.rows == a.stride ? solver_for(gpu_, a) : nullptr;
    return vendor != nullptr &&
           gpu_.stream().run(Activity::kLibrary, "cholesky", a.bytes(type),
                             [&] { return vendor->cholesky(type, a, status, gpu_.pool()); });
  }
  prepare_block(gpu_, "linalg/cholesky", type, kBlockOrder, gpu_.limits().group_size)(
      1, Arguments()
             .add(*a.buffer, a.offset, a.stride, static_cast<int>(a.rows))
             .moves(a.bytes(type)));
  return true;
}

bool GpuLinalg::lu(DType type, const MatrixView& a, const Pivots& pivots) {
  if (a.columns > kPanelWidth) {
    Vendor* vendor = pivots.first == 0 ? solver_for(gpu_, a) : nullptr;
    return vendor != nullptr && gpu_.stream().run(Activity::kLibrary, "lu", 2 * a.bytes(type), [&] {
      return vendor->lu(type, a, *pivots.buffer, gpu_.pool());
    });
  }
  prepare_block(gpu_, "linalg/lu", type, kPanelWidth, gpu_.limits().group_size)(
      1, Arguments()
             .add(*a.buffer, a.offset, a.stride, static_cast<int>(a.rows),
                  static_cast<int>(a.columns), *pivots.buffer, static_cast<int>(pivots.first))
             .moves(2 * a.bytes(type)));
  return true;
}

bool GpuLinalg::solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) {
  const MatrixView& t = triangle.matrix;
  const Size bytes = t.bytes(type) / 2 + 2 * b.bytes(type);
  if (t.rows > kBlockOrder) {
    // Each block is a launch or two, so even a single column is slow without the vendor.
    Vendor* vendor = gpu_.vendor_for(static_cast<double>(t.rows * t.rows) *
                                     static_cast<double>(std::max(b.columns, kBlockOrder)));
    return vendor != nullptr &&
           gpu_.stream().run(Activity::kLibrary, "solve_triangular", bytes,
                             [&] { return vendor->solve_triangular(type, triangle, b); });
  }
  const GpuDevice::Launcher launch =
      prepare_block(gpu_, "linalg/solve_triangular", type, kBlockOrder, kColumnsPerGroup);
  const Size direction = triangle.is_lower ? 1 : -1;
  const Size start = triangle.is_lower ? 0 : t.rows - 1;
  launch(ceil_div(b.columns, launch.group_size),
         Arguments()
             .add(*t.buffer, t.offset + start * (t.stride + 1), direction * t.row_step(),
                  direction * t.column_step(), *b.buffer, b.offset + start * b.row_step(),
                  direction * b.row_step(), b.column_step(), static_cast<int>(t.rows), b.columns,
                  triangle.is_unit ? 1 : 0)
             .moves(bytes));
  return true;
}

void GpuLinalg::swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) {
  const GpuDevice::Launcher launch =
      prepare_block(gpu_, "linalg/swap_rows", type, 0, kColumnsPerGroup);
  launch(ceil_div(a.columns, launch.group_size),
         Arguments()
             .add(*a.buffer, a.offset, a.stride, a.columns, *pivots.buffer,
                  static_cast<int>(pivots.first), static_cast<int>(count))
             .moves(4 * a.middle_rows(0, count).bytes(type)));
}

}  // namespace gpubase::gpu
