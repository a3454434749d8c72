#include "linalg/sparse_cholesky.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "exec/pieces.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

constexpr Size kColumnWork = 64;
constexpr Size kTaskWork = 65536;
// A smaller corner is factorised in less time than a GPU's transfers and launches take.
constexpr Size kLeastDeviceCorner = 256;

// A few long columns may have most of the work.
std::vector<Size> cut_by_work(const Elimination& plan, Size depth) {
  const Buckets& columns = plan.by_depth;
  std::vector<Size> cuts = {columns.starts[depth]};
  for (Size k = cuts[0], end = columns.starts[depth + 1], work = 0; k < end; ++k) {
    const auto first = plan.rows.begin() + plan.starts[columns.items[k]];
    const auto last = plan.rows.begin() + plan.starts[columns.items[k] + 1];
    work += kColumnWork +
            (last - first) * (std::lower_bound(first, last, plan.sparse_columns()) - first);
    if (work < kTaskWork && k + 1 < end) continue;
    cuts.push_back(k + 1);
    work = 0;
  }
  return cuts;
}

}  // namespace

SparseCholesky::SparseCholesky(Device& cpu, Device& device, Entries entries, Size order,
                               Size leading, Size most_bytes)
    : plan_(plan_elimination(std::move(entries), order, leading, most_bytes)) {
  if (corner() > 0) corner_.emplace(corner() < kLeastDeviceCorner ? cpu : device, plan_);
  factor_.resize(plan_.slot_count());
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

// Subtracts from column j what the columns before it give.
void SparseCholesky::eliminate(Size j) {
  const SparseIndex* rows = plan_.rows.data();
  double* factor = factor_.data();
  for (Size k = plan_.by_row.starts[j]; k < plan_.by_row.starts[j + 1]; ++k) {
    const Size from = plan_.by_row.items[k];
    if (plan_.columns[from] == j) break;
    const Size end = plan_.starts[plan_.columns[from] + 1];
    const double share = factor[from];
    for (Size at = from, to = plan_.starts[j]; at < end; ++at, ++to)
      factor[to = find_row(to, rows[at])] -= share * factor[at];
  }
}

bool SparseCholesky::factorise(const Vector& values) {
  // Two entries may share a slot, so one thread writes them all.
  factor_.setZero();
  for (Size e = 0; e < values.size(); ++e) factor_[plan_.slots[e]] = values[e];
  Vector logarithms(plan_.sparse_columns());
  for (Size depth = depths() - 1; depth >= 0; --depth) {
    at_depth(depth, [&](Size j) {
      eliminate(j);
      const Size start = plan_.starts[j];
      logarithms[j] = std::log(factor_[start]);
      factor_.segment(start, plan_.starts[j + 1] - start) *= 1 / std::sqrt(factor_[start]);
    });
  }
  log_determinant_ = logarithms.sum();
  if (corner_ && std::isfinite(log_determinant_)) log_determinant_ += corner_->factorise(factor_);
  return std::isfinite(log_determinant_);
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
  if (corner_ && right.cols() > 0)
    placed.bottomRows(corner()) = corner_->solve(placed.bottomRows(corner()));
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
// pivot. The corner has given its share of that product.
void SparseCholesky::invert_column(Size j) {
  const SparseIndex* rows = plan_.rows.data();
  const double* factor = factor_.data();
  double* inverse = inverse_.data();
  const Size start = plan_.starts[j];
  const Size end = plan_.starts[j + 1];
  Size border = start + 1;
  while (border < end && rows[border] < plan_.sparse_columns()) inverse[border++] = 0;
  for (Size a = start + 1; a < border; ++a) {
    const double share = factor[a];
    Size slot = plan_.starts[rows[a]];
    double sum = inverse[slot] * share;
    for (Size b = a + 1; b < end; ++b) {
      const double known = inverse[slot = find_row(slot + 1, rows[b])];
      inverse[b] += known * share;
      sum += known * factor[b];
    }
    inverse[a] += sum;
  }
  const double reciprocal = 1 / factor[start];
  double diagonal = reciprocal;
  for (Size a = start + 1; a < end; ++a) diagonal -= (inverse[a] *= -reciprocal) * factor[a];
  inverse[start] = diagonal * reciprocal;
}

void SparseCholesky::invert(Vector& selected) {
  inverse_.resize(factor_.size());
  if (corner_) corner_->invert(inverse_);
  for (Size depth = 0; depth < depths(); ++depth)
    at_depth(depth, [&](Size j) { invert_column(j); });
  selected.resize(static_cast<Size>(plan_.slots.size()));
  run_ranges(selected.size(), kTaskWork, [&](Size first, Size count) {
    for (Size e = first; e < first + count; ++e) selected[e] = inverse_[plan_.slots[e]];
  });
}

}  // namespace gpubase
