#include "backend/cpu/linalg/sparse.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "exec/pieces.h"
#include "linalg/eigen.h"
#include "runtime/host.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

// A task's entries stay in the cache while it goes through the dense factor's columns.
constexpr Size kTilesPerTask = 16;
// The most columns that share a read of the entries, with their sums in registers. Where they are
// not side by side, more than a few would evict one another from the cache.
constexpr Size kWidestRun = 8;
constexpr Size kWidestStridedRun = 4;
// Entries that one core surely multiplies in a fraction of a second.
constexpr Size kFirstWork = 1 << 25;
// Rows that are asked of the memory before they are needed.
constexpr Size kRowsAhead = 8;
constexpr Size kSampledRows = 32;

template <class Value>
Value* data_of(const Buffer& buffer) {
  return static_cast<Value*>(buffer.handle);
}

template <class Real>
using SparseMap = Eigen::Map<const Eigen::SparseMatrix<Real, Eigen::RowMajor, SparseIndex>>;

template <class Real>
SparseMap<Real> as_eigen(const Compressed& a) {
  return {a.rows,
          a.columns,
          a.entries,
          data_of<SparseIndex>(*a.starts),
          data_of<SparseIndex>(*a.indices),
          data_of<Real>(*a.values)};
}

// The tasks depend on the matrix alone, so the number of threads changes no bit.
struct RowRun {
  Size first;
  Size end;
};

Size task_count(const Compressed& a) { return ceil_div(a.tile_count, kTilesPerTask); }

RowRun rows_of_task(const Compressed& a, Size task) {
  const SparseTile* tiles = data_of<SparseTile>(*a.tiles);
  return {tiles[task * kTilesPerTask].first_row,
          tiles[std::min((task + 1) * kTilesPerTask, a.tile_count)].first_row};
}

// For tasks of about `work` each.
Pace pace_of(Size work) { return {(kFirstWork / (work + 1) + 1) * host().threads, host().threads}; }

// Floats are summed as doubles, since a row may be long.
template <int width, class Real, class Stride>
void multiply_run(const SparseMap<Real>& a, RowRun rows, const MatrixView& b, const Stride& stride,
                  const MatrixView& c) {
  using Run = Eigen::Array<Real, width, 1>;
  const Real* factor = b.data<Real>();
  const Size step = b.row_step();
  for (Size row = rows.first; row < rows.end; ++row) {
    Eigen::Array<double, width, 1> sums = Eigen::Array<double, width, 1>::Zero();
    for (typename SparseMap<Real>::InnerIterator entry(a, row); entry; ++entry) {
      sums += static_cast<double>(entry.value()) *
              Eigen::Map<const Run, 0, Stride>(factor + entry.index() * step, stride)
                  .template cast<double>();
    }
    Eigen::Map<Run, 0, Eigen::InnerStride<>>(c.data<Real>() + row * c.row_step(),
                                             Eigen::InnerStride<>(c.column_step())) =
        sums.template cast<Real>();
  }
}

template <class Real, class Stride>
void multiply_rows(const Compressed& matrix, RowRun rows, const MatrixView& b, const Stride& stride,
                   const MatrixView& c) {
  const SparseMap<Real> a = as_eigen<Real>(matrix);
  for (Size first = 0; first < b.columns;) {
    const Size width = floor_power_of_two(
        std::min(b.columns - first, b.transposed ? kWidestRun : kWidestStridedRun));
    const auto run = width == 8   ? multiply_run<8, Real, Stride>
                     : width == 4 ? multiply_run<4, Real, Stride>
                     : width == 2 ? multiply_run<2, Real, Stride>
                                  : multiply_run<1, Real, Stride>;
    run(a, rows, b.middle_columns(first, width), stride, c.middle_columns(first, width));
    first += width;
  }
}

template <class Real>
void multiply_all(const Compressed& a, const MatrixView& b, const MatrixView& c) {
  const auto multiply_task = [&](Size task) {
    if (b.column_step() == 1) {
      multiply_rows<Real>(a, rows_of_task(a, task), b, Eigen::InnerStride<1>(), c);
    } else {
      multiply_rows<Real>(a, rows_of_task(a, task), b, Eigen::InnerStride<>(b.column_step()), c);
    }
  };
  run_tasks(task_count(a), multiply_task, pace_of(kTilesPerTask * kTileEntries * b.columns));
}

// Reads the long factor in order, and jumps about in the short sums, which stay in the cache.
template <int width, class Real>
void scatter_rows(const Compressed& matrix, const MatrixView& b, const MatrixView& c) {
  const SparseMap<Real> a = as_eigen<Real>(matrix);
  using Strided = Eigen::Map<Eigen::Array<Real, width, 1>, 0, Eigen::InnerStride<>>;
  const auto row_of = [](const MatrixView& view, Size row) {
    return Strided(view.data<Real>() + row * view.row_step(),
                   Eigen::InnerStride<>(view.column_step()));
  };
  using Sums = Eigen::Array<double, width, Eigen::Dynamic>;
  Sums sums = Sums::Zero(width, matrix.columns);
  for (Size row = 0; row < matrix.rows; ++row) {
    const Eigen::Array<double, width, 1> factors = row_of(b, row).template cast<double>();
    for (typename SparseMap<Real>::InnerIterator entry(a, row); entry; ++entry)
      sums.col(entry.index()) += static_cast<double>(entry.value()) * factors;
  }
  for (Size row = 0; row < c.rows; ++row) row_of(c, row) = sums.col(row).template cast<Real>();
}

// The threads share out the columns, so their number changes no bit.
template <class Real>
void scatter_all(const Compressed& a, const MatrixView& b, const MatrixView& c) {
  const Size width = b.columns > host().threads ? 2 : 1;
  const auto scatter_some = [&](Size first, Size count) {
    const auto scatter = count == 2 ? scatter_rows<2, Real> : scatter_rows<1, Real>;
    scatter(a, b.middle_columns(first, count), c.middle_columns(first, count));
  };
  run_ranges(b.columns, width, scatter_some, pace_of(a.entries * width));
}

template <class Real>
void conjugate_step(const Compressed& a, const ConjugateVectors& vectors, ConjugateState& state) {
  const auto part = [&](const Buffer& vector, RowRun rows) {
    return Eigen::Map<Eigen::Array<Real, Eigen::Dynamic, 1>>(data_of<Real>(vector) + rows.first,
                                                             rows.end - rows.first);
  };
  Eigen::Array2Xd partials = Eigen::Array2Xd::Zero(2, task_count(a));
  const auto find_image = [&](Size task) {
    const RowRun rows = rows_of_task(a, task);
    multiply_rows<Real>(a, rows, MatrixView::dense(vectors.direction, a.rows, 1),
                        Eigen::InnerStride<1>(), MatrixView::dense(vectors.image, a.rows, 1));
    partials(0, task) = (part(vectors.direction, rows) * part(vectors.image, rows)).sum();
  };
  run_tasks(task_count(a), find_image, pace_of(kTilesPerTask * kTileEntries));
  const auto length = static_cast<Real>(state.weighted_squares / partials.row(0).sum());
  state.is_indefinite = !(length > 0 && std::isfinite(length));
  if (state.is_indefinite) return;

  parallel_for(task_count(a), [&](Size task) {
    const RowRun rows = rows_of_task(a, task);
    auto residual = part(vectors.residual, rows);
    residual -= length * part(vectors.image, rows);
    partials(0, task) = (residual * part(vectors.inverse_diagonal, rows) * residual).sum();
    partials(1, task) = residual.square().sum();
  });
  const auto momentum = static_cast<Real>(partials.row(0).sum() / state.weighted_squares);
  state = {partials.row(0).sum(), partials.row(1).sum(), state.target, state.steps + 1, false};

  parallel_for(task_count(a), [&](Size task) {
    const RowRun rows = rows_of_task(a, task);
    auto direction = part(vectors.direction, rows);
    part(vectors.solution, rows) += length * direction;
    direction =
        momentum * direction + part(vectors.residual, rows) * part(vectors.inverse_diagonal, rows);
  });
}

}  // namespace

void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) {
  if (a.type == DType::kFloat) return multiply_all<float>(a, b, c);
  multiply_all<double>(a, b, c);
}

void multiply_tall_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) {
  (a.type == DType::kFloat ? scatter_all<float> : scatter_all<double>)(a, b, c);
}

void weighted_gram(const WeightedGram& gram, const Buffer& result) {
  const Compressed& x = gram.by_rows;
  const auto* starts = data_of<const SparseIndex>(*x.starts);
  const auto* indices = data_of<const SparseIndex>(*x.indices);
  const auto* values = data_of<const double>(*x.values);
  const auto* weights = data_of<const double>(gram.weights);
  const auto count = static_cast<Size>(gram.pieces.size());
  const auto add_piece = [&](Size task) {
    const GramPiece& piece = gram.pieces[task];
    const auto* rows = data_of<const SparseIndex>(*gram.by_columns.indices) + piece.first_entry;
    const auto* own = data_of<const double>(*gram.by_columns.values) + piece.first_entry;
    const double scale = data_of<const double>(gram.scales)[piece.column];
    double* sums = data_of<double>(result) + piece.destination * x.columns;
    std::fill_n(sums, x.columns, 0.0);
    for (Size k = 0; k < piece.entries; ++k) {
      if (k + 2 * kRowsAhead < piece.entries) {
        __builtin_prefetch(starts + rows[k + 2 * kRowsAhead]);
        __builtin_prefetch(weights + rows[k + kRowsAhead]);
        __builtin_prefetch(indices + starts[rows[k + kRowsAhead]]);
        __builtin_prefetch(values + starts[rows[k + kRowsAhead]]);
      }
      const double factor = own[k] * scale * weights[rows[k]];
      // The row has an entry in the piece's own column, which is the last that counts.
      Size entry = starts[rows[k]];
      do {
        sums[indices[entry]] += factor * values[entry];
      } while (indices[entry++] != piece.column);
    }
  };
  run_tasks(count, add_piece, pace_of(x.entries / count * (x.entries / x.rows + 1)));
}

void sampled_product(const Compressed& a, const RowRange& rows, const Buffer& lower,
                     const Buffer& result) {
  const auto* starts = data_of<const SparseIndex>(*a.starts) + rows.first;
  const auto* indices = data_of<const SparseIndex>(*a.indices);
  const auto* values = data_of<const double>(*a.values);
  auto* sums = data_of<double>(result);
  parallel_pieces(rows.end - rows.first, kSampledRows, [&](Size first, Size count) {
    std::fill(sums + starts[first], sums + starts[first + count], 0.0);
    for (Size row = first; row < first + count; ++row) {
      for (Size own = starts[row], end = starts[row + 1]; own < end; ++own) {
        const double* column = data_of<const double>(lower) + indices[own] * a.columns;
        const double share = values[own];
        double sum = column[indices[own]] * share;
        for (Size other = own + 1; other < end; ++other) {
          const double known = column[indices[other]];
          sums[other] += known * share;
          sum += known * values[other];
        }
        sums[own] += sum;
      }
    }
  });
}

void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                     ConjugateState& state) {
  for (Size step = 0; step < count && state.goes_on(); ++step) {
    (a.type == DType::kFloat ? conjugate_step<float> : conjugate_step<double>)(a, vectors, state);
  }
}

}  // namespace gpubase::cpu
