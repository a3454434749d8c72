#include "backend/gpu/linalg/sparse.h"

#include <algorithm>

#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/gpu_linalg.h"
#include "exec/pieces.h"
#include "linalg/sparse.h"

namespace gpubase::gpu {
namespace {

// Columns for one launch. Their carries then take half a byte for each entry.
constexpr Size kMostColumns = 64;
// As in sparse_carries.cl.
constexpr Size kCarryLanes = 8;
// Rows seldom have more entries, and a small group's barriers cost little.
constexpr Size kGramGroup = 32;
// With 16 kB of sums, a compute unit still holds several groups.
constexpr Size kGramWindow = 2048;

std::string sparse_macros(DType type) {
  return define("real", kernel_type(type)) + define({{"TILE", kTileEntries}});
}

SharedBuffer allocate_carries(GpuDevice& gpu, const Compressed& a, Size columns) {
  return gpu.pool().allocate(a.tile_count * columns * size_of(a.type));
}

// Launches a group for each tile. `add_rest` adds the arguments that follow the matrix's.
template <class AddRest>
void run_tiles(GpuDevice& gpu, const GpuDevice::Launcher& launch, const Compressed& a,
               const MatrixView& b, const MatrixView& c, const AddRest& add_rest) {
  const double work = kWorkOfEntry * static_cast<double>(kTileEntries * b.columns);
  const Size bytes = a.bytes() + b.bytes(a.type) + c.bytes(a.type);
  const Pace pace = pace_for(gpu, a.type, work, gpu.limits().compute_units);
  run_in_pieces(&gpu, a.tile_count, pace, [&](Size first, Size count) {
    Arguments arguments;
    arguments.add(*a.tiles, static_cast<int>(first), *a.starts, *a.indices, *a.values);
    add_rest(arguments);
    launch(count, arguments.moves(first == 0 ? bytes : 0));
  });
}

void add_carries(GpuDevice& gpu, const Compressed& a, const Buffer& carries, const MatrixView& c) {
  if (a.split_row_count == 0) return;
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    return KernelSpec{"linalg/sparse_carries", group, define("real", kernel_type(a.type))};
  });
  const Size sums = a.split_row_count * c.columns;
  launch(ceil_div(sums * kCarryLanes, launch.group_size),
         Arguments()
             .add(*a.split_rows, sums, static_cast<int>(c.columns), carries, *c.buffer, c.offset,
                  c.row_step(), c.column_step())
             .moves((a.tile_count * c.columns + 2 * sums) * size_of(a.type)));
}

// Neighbouring work-items read neighbouring memory: along a row of `b` if that is how it is stored,
// and else for neighbouring rows of the sparse matrix.
std::string team_macros(const MatrixView& b) {
  const Size lanes = !b.transposed ? 1 : b.columns <= 4 ? 4 : b.columns <= 16 ? 8 : 16;
  const Size depth = !b.transposed ? 4 : b.columns <= 8 ? 1 : b.columns <= 32 ? 2 : 4;
  return define({{"LANES", lanes}, {"DEPTH", depth}});
}

void multiply_columns(GpuDevice& gpu, const Compressed& a, const MatrixView& b,
                      const MatrixView& c) {
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    return KernelSpec{"linalg/sparse_matrix",
                      group,
                      sparse_macros(a.type) + team_macros(b),
                      {"linalg/sparse.cl"}};
  });
  const SharedBuffer carries = allocate_carries(gpu, a, b.columns);
  run_tiles(gpu, launch, a, b, c, [&](Arguments& arguments) {
    for (const MatrixView& dense : {b, c}) {
      arguments.add(*dense.buffer, dense.offset, dense.row_step(), dense.column_step());
    }
    arguments.add(static_cast<int>(b.columns), *carries);
  });
  add_carries(gpu, a, *carries, c);
}

}  // namespace

void multiply_sparse_vector(GpuDevice& gpu, const Compressed& a, const MatrixView& x,
                            const MatrixView& y, const Buffer* dots) {
  const GpuDevice::Launcher launch = gpu.prepare([&](Size group) {
    return KernelSpec{"linalg/sparse_vector",
                      group,
                      sparse_macros(a.type) + define({{"WITH_DOT", dots != nullptr ? 1 : 0}}),
                      {"linalg/sparse.cl"}};
  });
  const SharedBuffer carries = allocate_carries(gpu, a, 1);
  run_tiles(gpu, launch, a, x, y, [&](Arguments& arguments) {
    arguments.add(*x.buffer, x.offset, x.row_step(), *y.buffer, y.offset, y.row_step(), *carries,
                  dots != nullptr ? *dots : *carries);
  });
  add_carries(gpu, a, *carries, y);
}

void GpuLinalg::multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) {
  Backlog backlog(gpu_, a.type);
  for (Size first = 0; first < b.columns; first += kMostColumns) {
    const Size count = std::min(kMostColumns, b.columns - first);
    backlog.add(kWorkOfEntry * static_cast<double>(a.entries * count));
    if (count == 1) {
      multiply_sparse_vector(gpu_, a, b.middle_columns(first, 1), c.middle_columns(first, 1),
                             nullptr);
    } else {
      multiply_columns(gpu_, a, b.middle_columns(first, count), c.middle_columns(first, count));
    }
  }
}

void GpuLinalg::weighted_gram(const WeightedGram& gram, const Buffer& result) {
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return KernelSpec{"linalg/sparse_gram", std::min(group, kGramGroup),
                      define({{"WINDOW", kGramWindow}})};
  });
  const Compressed& x = gram.by_rows;
  const auto count = static_cast<Size>(gram.pieces.size());
  const SharedBuffer pieces = upload_indices(gpu_, gram.pieces.data(), count);

  const Size windows = ceil_div(x.columns, kGramWindow);
  const Size row_reads = round_up(ceil_div(x.entries, x.rows) + 1, kGramGroup) * windows;
  const auto most_entries = static_cast<Size>(gpu_.launch_work(x.type) /
                                              (kWorkOfEntry * static_cast<double>(row_reads))) +
                            1;
  for (Size first = 0, end = 0; first < count; first = end) {
    if (first > 0) pause_between_pieces(&gpu_);
    Size entries = 0;
    while (end < count && (entries < most_entries || end - first < gpu_.limits().compute_units)) {
      entries += gram.pieces[end++].entries;
    }
    launch((end - first) * windows,
           Arguments()
               .add(*pieces, static_cast<int>(first), static_cast<int>(windows),
                    static_cast<int>(x.columns), *gram.by_columns.indices, *gram.by_columns.values,
                    *x.starts, *x.indices, *x.values, gram.weights, gram.scales, result)
               .moves(first == 0 ? 2 * x.bytes() + count * x.columns * size_of(x.type) : 0));
  }
}

void GpuLinalg::sampled_product(const Compressed& a, const RowRange& rows, const Buffer& lower,
                                const Buffer& result) {
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    return KernelSpec{"linalg/sampled_product", group, ""};
  });
  launch(ceil_div(rows.end_entry - rows.first_entry, launch.group_size),
         Arguments()
             .add(static_cast<int>(rows.first), static_cast<int>(rows.end), *a.starts, *a.indices,
                  *a.values, lower, a.columns, result)
             .moves(rows.first == 0 ? 2 * a.bytes() : 0));
}

}  // namespace gpubase::gpu
