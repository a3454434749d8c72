#include "linalg/sparse_cholesky.h"

#include <algorithm>
#include <cmath>

#include "exec/pieces.h"
#include "linalg/device_dense.h"
#include "linalg/factorise.h"
#include "runtime/error.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

constexpr DType kDouble = DType::kDouble;
constexpr Size kColumnWork = 64;
constexpr Size kTaskWork = 65536;
constexpr Size kCornerTaskColumns = 4;
// A smaller corner is factorised in less time than a GPU's transfers and launches take.
constexpr Size kLeastDeviceCorner = 256;

// A column's work is the square of its length, and a few long ones may have most of it.
std::vector<Size> cut_by_work(const Elimination& plan, Size depth) {
  const Buckets& columns = plan.by_depth;
  std::vector<Size> cuts = {columns.starts[depth]};
  for (Size k = cuts[0], end = columns.starts[depth + 1], work = 0; k < end; ++k) {
    const Size length = plan.starts[columns.items[k] + 1] - plan.starts[columns.items[k]];
    work += kColumnWork + length * length;
    if (work < kTaskWork && k + 1 < end) continue;
    cuts.push_back(k + 1);
    work = 0;
  }
  return cuts;
}

}  // namespace

SparseCholesky::SparseCholesky(Device& cpu, Device& device, const Entries& entries, Size order,
                               Size leading)
    : plan_(plan_elimination(entries, order, leading, cpu.pool().capacity())),
      device_(corner() < kLeastDeviceCorner ? &cpu : &device) {
  const Size bytes = corner() * corner() * size_of(kDouble);
  if (2 * bytes > device_->pool().capacity() || bytes > device_->pool().largest_block()) {
    throw Error(ErrorKind::kMemory, "The crossed effects make a dense matrix of order " +
                                        std::to_string(corner()) + ". That needs " +
                                        format_bytes(2 * bytes) + ", which " +
                                        in_quotes(device_->info().id) + " does not have.");
  }
  work_.resize(plan_.starts.back() + corner() * corner());
  task_cuts_.resize(plan_.by_depth.starts.size() - 1);
  for (Size depth = 0; depth < depths(); ++depth) task_cuts_[depth] = cut_by_work(plan_, depth);
}

template <class Task>
void SparseCholesky::at_depth(Size depth, const Task& task) const {
  const std::vector<Size>& cuts = task_cuts_[depth];
  run_tasks(static_cast<Size>(cuts.size()) - 1, [&](Size piece) {
    for (Size k = cuts[piece]; k < cuts[piece + 1]; ++k) task(plan_.by_depth.items[k]);
  });
}

Size SparseCholesky::find_row(Size at, SparseIndex row) const {
  const auto rows = plan_.rows.begin();
  if (rows[at] == row) return at;
  return std::lower_bound(rows + at, rows + plan_.starts[plan_.columns[at] + 1], row) - rows;
}

Size SparseCholesky::corner_column(Size j) const {
  return plan_.starts.back() + (j - plan_.sparse_columns()) * corner() - plan_.sparse_columns();
}

// Subtracts from column j what the sparse columns before it give.
void SparseCholesky::eliminate(Size j) {
  const SparseIndex* rows = plan_.rows.data();
  double* work = work_.data();
  const bool is_sparse = j < plan_.sparse_columns();
  const Size dense = corner_column(j);
  for (Size k = plan_.by_row.starts[j]; k < plan_.by_row.starts[j + 1]; ++k) {
    const Size from = plan_.by_row.items[k];
    if (plan_.columns[from] == j) break;
    const Size end = plan_.starts[plan_.columns[from] + 1];
    const double share = work[from];
    if (is_sparse) {
      for (Size at = from, to = plan_.starts[j]; at < end; ++at, ++to)
        work[to = find_row(to, rows[at])] -= share * work[at];
    } else {
      for (Size at = from; at < end; ++at) work[dense + rows[at]] -= share * work[at];
    }
  }
}

bool SparseCholesky::factorise_corner() {
  run_ranges(corner(), kCornerTaskColumns, [&](Size first, Size count) {
    for (Size j = first; j < first + count; ++j) eliminate(plan_.sparse_columns() + j);
  });
  corner_ = {};
  corner_ = copy(*device_, host_vector(&work_[plan_.starts.back()], kDouble, corner() * corner()));
  if (factorise_cholesky(corner_, corner()) != 0) return false;
  const Expr places = counter(corner()) * scalar(static_cast<double>(corner() + 1), DType::kIndex);
  const Matrix diagonal =
      download_matrix(copy(*device_, gather(corner_.expression(), places)), corner());
  log_determinant_ += 2 * diagonal.array().log().sum();
  return true;
}

bool SparseCholesky::factorise(const Vector& values) {
  work_.setZero();
  for (Size e = 0; e < values.size(); ++e) work_[plan_.slots[e]] = values[e];
  Vector logarithms(plan_.sparse_columns());
  for (Size depth = depths() - 1; depth >= 0; --depth) {
    at_depth(depth, [&](Size j) {
      eliminate(j);
      const Size start = plan_.starts[j];
      logarithms[j] = std::log(work_[start]);
      work_.segment(start, plan_.starts[j + 1] - start) *= 1 / std::sqrt(work_[start]);
    });
  }
  log_determinant_ = logarithms.sum();
  if (!std::isfinite(log_determinant_)) return false;
  factor_ = work_.head(plan_.starts.back());
  return (corner() == 0 || factorise_corner()) && std::isfinite(log_determinant_);
}

Matrix SparseCholesky::solve(const Matrix& right) const {
  Matrix placed(right.rows(), right.cols());
  Matrix solved(right.rows(), right.cols());
  const SparseIndex* rows = plan_.rows.data();
  run_tasks(right.cols(), [&](Size column) {
    double* x = placed.col(column).data();
    for (Size i = 0; i < right.rows(); ++i) x[plan_.places[i]] = right(i, column);
    for (Size j = 0; j < plan_.sparse_columns(); ++j) {
      const double own = x[j] /= factor_[plan_.starts[j]];
      for (Size at = plan_.starts[j] + 1; at < plan_.starts[j + 1]; ++at)
        x[rows[at]] -= own * factor_[at];
    }
  });
  if (corner() > 0 && right.cols() > 0) {
    const Array part = upload_matrix(*device_, placed.bottomRows(corner()));
    solve_cholesky(*device_, kDouble, MatrixView::dense(*corner_.buffer, corner(), corner()),
                   MatrixView::dense(*part.buffer, corner(), right.cols()));
    placed.bottomRows(corner()) = download_matrix(part, corner());
  }
  run_tasks(right.cols(), [&](Size column) {
    double* x = placed.col(column).data();
    for (Size j = plan_.sparse_columns() - 1; j >= 0; --j) {
      double rest = x[j];
      for (Size at = plan_.starts[j] + 1; at < plan_.starts[j + 1]; ++at)
        rest -= factor_[at] * x[rows[at]];
      x[j] = rest / factor_[plan_.starts[j]];
    }
    for (Size i = 0; i < right.rows(); ++i) solved(i, column) = x[plan_.places[i]];
  });
  return solved;
}

// Below the diagonal, it is minus the inverse at the column's rows times the column, over its
// pivot.
void SparseCholesky::invert_column(Size j) {
  const SparseIndex* rows = plan_.rows.data();
  const double* factor = factor_.data();
  double* inverse = work_.data();
  const Size start = plan_.starts[j];
  const Size end = plan_.starts[j + 1];
  std::fill(inverse + start, inverse + end, 0);
  for (Size a = start + 1; a < end; ++a) {
    const auto add_column = [&](auto&& slot_of) {
      const double share = factor[a];
      double sum = inverse[slot_of(rows[a])] * share;
      for (Size b = a + 1; b < end; ++b) {
        const double known = inverse[slot_of(rows[b])];
        inverse[b] += known * share;
        sum += known * factor[b];
      }
      inverse[a] += sum;
    };
    if (rows[a] < plan_.sparse_columns()) {
      add_column([&, next = plan_.starts[rows[a]]](SparseIndex row) mutable {
        return (next = find_row(next, row) + 1) - 1;
      });
    } else {
      add_column([dense = corner_column(rows[a])](SparseIndex row) { return dense + row; });
    }
  }
  const double reciprocal = 1 / factor[start];
  double diagonal = reciprocal;
  for (Size a = start + 1; a < end; ++a) diagonal -= (inverse[a] *= -reciprocal) * factor[a];
  inverse[start] = diagonal * reciprocal;
}

Vector SparseCholesky::selected_inverse() {
  if (corner() > 0) {
    const Array inverse = lower_inverse(corner_, corner());
    device_->download(&work_[plan_.starts.back()], kDouble, *inverse.buffer, kDouble, 0,
                      inverse.length);
  }
  for (Size depth = 0; depth < depths(); ++depth)
    at_depth(depth, [&](Size j) { invert_column(j); });
  Vector selected(plan_.slots.size());
  for (Size e = 0; e < selected.size(); ++e) selected[e] = work_[plan_.slots[e]];
  return selected;
}

}  // namespace gpubase
