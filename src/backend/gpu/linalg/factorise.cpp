#include <algorithm>

#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/gpu_linalg.h"
#include "exec/pieces.h"

namespace gpubase::gpu {
namespace {

// A block of this order fits the local memory of any device.
constexpr Size kBlockOrder = 32;
// As in swap_rows.cl.
constexpr Size kSwappedColumns = 4;
// The multiply-adds of an eigendecomposition, for the cube of its order.
constexpr double kEigenShare = 2;
// With a work-item for each column or row, small groups spread over more compute units.
constexpr Size kColumnsPerGroup = 64;
constexpr Size kRowsPerGroup = 128;
// Below this order, our own kernels are done long before a vendor's solver has loaded.
constexpr Size kLeastVendorOrder = 256;
// The same for the multiply-adds of a triangular solve.
constexpr double kLeastVendorSolve = 1 << 21;
// A vendor's call is many kernels, and is faster than a launch's cautious estimate.
constexpr double kLaunchesPerCall = 3;

GpuDevice::Launcher prepare_block(GpuDevice& gpu, const char* path, DType type, Size width,
                                  Size most_items) {
  return gpu.prepare([&](Size group) {
    return KernelSpec{path, std::min(group, most_items),
                      define("real", kernel_type(type)) + define({{"WIDTH", width}})};
  });
}

// A library's call cannot be interrupted, so a larger problem is split first.
bool is_short(const GpuDevice& gpu, DType type, double work) {
  return work <= kLaunchesPerCall * gpu.fixed_launch_work(type);
}

// `share` of the rows times the square of the columns is its multiply-adds.
Vendor* solver_for(GpuDevice& gpu, DType type, const MatrixView& a, double share) {
  const bool suits = a.columns >= kLeastVendorOrder &&
                     is_short(gpu, type, share * multiply_adds(a.transpose(), a));
  return suits ? gpu.vendor() : nullptr;
}

}  // namespace

bool GpuLinalg::cholesky(DType type, const MatrixView& a, const Buffer& status) {
  if (a.rows > kBlockOrder) {
    // The place in `status` counts from the block's corner, so only a whole matrix may report.
    Vendor* vendor = a.rows == a.stride ? solver_for(gpu_, type, a, 1.0 / 6) : nullptr;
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
  if (a.columns > kBlockOrder) {
    Vendor* vendor = pivots.first == 0 ? solver_for(gpu_, type, a, 1.0 / 3) : nullptr;
    return vendor != nullptr && gpu_.stream().run(Activity::kLibrary, "lu", 2 * a.bytes(type), [&] {
      return vendor->lu(type, a, *pivots.buffer, gpu_.pool());
    });
  }
  const GpuDevice::Launcher launch =
      prepare_block(gpu_, "linalg/lu", type, kBlockOrder, kRowsPerGroup);
  const Size groups = ceil_div(a.rows, launch.group_size);
  const SharedBuffer offered =
      gpu_.pool().allocate(2 * (groups + 1) * (kBlockOrder + 1) * size_of(type));
  const SharedBuffer places = gpu_.pool().allocate(2 * (groups + 1) * Size{sizeof(int)});
  for (int column = -1; column < a.columns; ++column) {
    launch(groups, Arguments()
                       .add(*a.buffer, a.offset, a.stride, static_cast<int>(a.rows),
                            static_cast<int>(a.columns), column, *pivots.buffer,
                            static_cast<int>(pivots.first), *offered, *places)
                       .moves(a.bytes(type)));
  }
  return true;
}

bool GpuLinalg::symmetric_eigen(DType type, const MatrixView& a, const Buffer& values) {
  Vendor* vendor = solver_for(gpu_, type, a, kEigenShare);
  return vendor != nullptr &&
         gpu_.stream().run(Activity::kLibrary, "symmetric_eigen", 2 * a.bytes(type),
                           [&] { return vendor->symmetric_eigen(type, a, values, gpu_.pool()); });
}

bool GpuLinalg::solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) {
  const MatrixView& t = triangle.matrix;
  const Size bytes = t.bytes(type) / 2 + 2 * b.bytes(type);
  if (t.rows > kBlockOrder) {
    if (!is_short(gpu_, type, multiply_adds(t, b) / 2)) return false;
    // Each block is a launch or two, so even a single column is slow without the vendor.
    const double work = static_cast<double>(t.rows * t.rows) *
                        static_cast<double>(std::max(b.columns, kBlockOrder));
    Vendor* vendor = work >= kLeastVendorSolve ? gpu_.vendor() : nullptr;
    return vendor != nullptr &&
           gpu_.stream().run(Activity::kLibrary, "solve_triangular", bytes,
                             [&] { return vendor->solve_triangular(type, triangle, b); });
  }
  const GpuDevice::Launcher launch =
      prepare_block(gpu_, "linalg/solve_triangular", type, kBlockOrder, kColumnsPerGroup);
  const Size direction = triangle.is_lower ? 1 : -1;
  const Size start = triangle.is_lower ? 0 : t.rows - 1;
  const Pace pace = pace_for(gpu_, type, static_cast<double>(t.rows * t.rows),
                             gpu_.limits().compute_units * launch.group_size);
  run_in_pieces(&gpu_, b.columns, pace, [&](Size first, Size count) {
    const MatrixView some = b.middle_columns(first, count);
    launch(ceil_div(count, launch.group_size),
           Arguments()
               .add(*t.buffer, t.offset + start * (t.stride + 1), direction * t.row_step(),
                    direction * t.column_step(), *b.buffer, some.offset + start * b.row_step(),
                    direction * b.row_step(), b.column_step(), static_cast<int>(t.rows), count,
                    triangle.is_unit ? 1 : 0)
               .moves(first == 0 ? bytes : 0));
  });
  return true;
}

void GpuLinalg::swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) {
  const GpuDevice::Launcher launch =
      prepare_block(gpu_, "linalg/swap_rows", type, 0, 2 * kBlockOrder);
  launch(ceil_div(a.columns, kSwappedColumns),
         Arguments()
             .add(*a.buffer, a.offset, a.stride, a.columns, *pivots.buffer,
                  static_cast<int>(pivots.first), static_cast<int>(count))
             .moves(4 * a.middle_rows(0, count).bytes(type)));
}

}  // namespace gpubase::gpu
