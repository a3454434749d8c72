#include "linalg/elimination.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "linalg/eigen.h"
#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// Dense arithmetic is about the square of this times as fast, so a column that has one in so many
// of the remaining rows begins the corner.
constexpr Size kDenseShare = 6;
// With one in so many entries, no order avoids a dense factor.
constexpr Size kHopelessShare = 3;
// A corner of this order costs less than looking for a better order.
constexpr Size kSmallCorner = 64;
constexpr Size kSparseEntryBytes = 32;
// The corner, its factor and its inverse.
constexpr Size kCornerEntryBytes = 24;
constexpr Size kRowsOfSample = 31;
constexpr Size kColumnsOfPoll = 64;

template <class Visit>
void each_item(const Buckets& buckets, Size key, const Visit& visit) {
  for (Size at = buckets.starts[key]; at < buckets.starts[key + 1]; ++at) visit(buckets.items[at]);
}

Entries in_lower_triangle(const Entries& entries, const std::vector<SparseIndex>& places) {
  Entries lower = entries;
  for (std::size_t e = 0; e < lower.rows.size(); ++e) {
    lower.rows[e] = std::max(places[entries.rows[e]], places[entries.columns[e]]);
    lower.columns[e] = std::min(places[entries.rows[e]], places[entries.columns[e]]);
  }
  return lower;
}

// The upper triangle of what remains after the leading variables. Empty if it is nearly dense.
Eigen::SparseMatrix<double> remaining_pattern(const Entries& lower, Size order, Size leading) {
  const Size size = order - leading;
  const Buckets by_row = bucket_by(lower.rows, order);
  const Buckets by_column = bucket_by(lower.columns, order);
  std::vector<Size> seen(order, -1);
  std::vector<SparseIndex> starts = {0};
  std::vector<SparseIndex> found;
  const Size most = std::min<Size>(size * size / 2 / kHopelessShare, Size{1} << 29);
  const auto add_row = [&](Size i) {
    const auto add = [&](Size j) {
      if (j < leading || j > i || seen[j] == i) return;
      seen[j] = i;
      found.push_back(static_cast<SparseIndex>(j - leading));
    };
    each_item(by_row, i, [&](Size e) {
      const Size j = lower.columns[e];
      add(j);
      if (j < leading) each_item(by_column, j, [&](Size other) { add(lower.rows[other]); });
    });
  };
  // A sample of the rows shows most dense patterns, at a fraction of the cost.
  for (Size i = leading + kRowsOfSample / 2; i < order; i += kRowsOfSample) {
    add_row(i);
    if (static_cast<Size>(found.size()) * kRowsOfSample > most) return {};
    host().poll_interrupt();
  }
  found.clear();
  std::fill(seen.begin(), seen.end(), -1);
  for (Size i = leading; i < order; ++i) {
    add_row(i);
    if (static_cast<Size>(found.size()) > most) return {};
    std::sort(found.begin() + starts.back(), found.end());
    starts.push_back(static_cast<SparseIndex>(found.size()));
    if (i % kColumnsOfPoll == 0) host().poll_interrupt();
  }
  const std::vector<double> ones(found.size(), 1);
  return Eigen::Map<const Eigen::SparseMatrix<double>>(size, size, starts.back(), starts.data(),
                                                       found.data(), ones.data());
}

// The variables after the leading ones go by their approximate minimum degree, where that can pay.
std::vector<SparseIndex> choose_places(const Entries& entries, Size order, Size leading) {
  std::vector<SparseIndex> places(order);
  std::iota(places.begin(), places.end(), 0);
  if (order - leading <= kSmallCorner) return places;
  const auto pattern = remaining_pattern(in_lower_triangle(entries, places), order, leading);
  if (pattern.rows() == 0) return places;
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, SparseIndex> sequence;
  Eigen::AMDOrdering<SparseIndex>()(pattern.selfadjointView<Eigen::Upper>(), sequence);
  for (Size k = 0; k < pattern.rows(); ++k)
    places[leading + sequence.indices()[k]] = static_cast<SparseIndex>(leading + k);
  return places;
}

void check_room(const Elimination& plan, Size corner, Size most_bytes) {
  const double bytes = static_cast<double>(plan.rows.size()) * kSparseEntryBytes +
                       static_cast<double>(corner * corner) * kCornerEntryBytes;
  if (bytes <= static_cast<double>(most_bytes)) return;
  throw Error(ErrorKind::kMemory, "The factor of the " + std::to_string(plan.order()) +
                                      " effects needs at least " +
                                      format_bytes(static_cast<Size>(std::min(bytes, 1e18))) +
                                      ", and there is room for " + format_bytes(most_bytes) + ".");
}

// A column has its own rows, and those of its children in the elimination tree.
void add_sparse_columns(const Entries& lower, Size leading, Size most_bytes, Elimination& plan) {
  const Size order = plan.order();
  const Buckets by_column = bucket_by(lower.columns, order);
  std::vector<Size> first_child(order, -1), next_child(order, -1), position(order, -1);
  for (Size j = 0; j < order; ++j) {
    const Size start = plan.starts.back();
    const auto add = [&](SparseIndex row) {
      if (position[row] >= start) return;
      position[row] = start;
      plan.rows.push_back(row);
    };
    each_item(by_column, j, [&](Size e) { add(lower.rows[e]); });
    for (Size child = first_child[j]; child >= 0; child = next_child[child]) {
      for (Size at = plan.starts[child] + 1; at < plan.starts[child + 1]; ++at) add(plan.rows[at]);
    }
    const auto end = static_cast<Size>(plan.rows.size());
    if (j >= leading && (end - start - 1) * kDenseShare > order - j) {
      plan.rows.resize(start);
      return;
    }
    std::sort(plan.rows.begin() + start, plan.rows.end());
    for (Size at = start; at < end; ++at) position[plan.rows[at]] = at;
    each_item(by_column, j, [&](Size e) { plan.slots[e] = position[lower.rows[e]]; });
    if (end > start + 1) next_child[j] = std::exchange(first_child[plan.rows[start + 1]], j);
    plan.starts.push_back(end);
    plan.columns.resize(end, static_cast<SparseIndex>(j));
    check_room(plan, end - start, most_bytes);
    if (j % (kColumnsOfPoll * kColumnsOfPoll) == 0) host().poll_interrupt();
  }
}

Buckets columns_by_depth(const Elimination& plan) {
  std::vector<SparseIndex> depths(plan.sparse_columns());
  SparseIndex deepest = 0;
  for (Size j = plan.sparse_columns() - 1; j >= 0; --j) {
    const Size below = plan.starts[j] + 1;
    if (below < plan.starts[j + 1] && plan.rows[below] < plan.sparse_columns())
      deepest = std::max(deepest, depths[j] = depths[plan.rows[below]] + 1);
  }
  return bucket_by(depths, deepest + 1);
}

}  // namespace

Buckets bucket_by(const std::vector<SparseIndex>& keys, Size key_count) {
  Buckets buckets{std::vector<Size>(key_count + 1), std::vector<Size>(keys.size())};
  for (const SparseIndex key : keys) ++buckets.starts[key];
  std::partial_sum(buckets.starts.begin(), buckets.starts.end(), buckets.starts.begin());
  for (auto item = static_cast<Size>(keys.size()) - 1; item >= 0; --item)
    buckets.items[--buckets.starts[keys[item]]] = item;
  return buckets;
}

Elimination plan_elimination(const Entries& entries, Size order, Size leading, Size most_bytes) {
  Elimination plan;
  plan.places = choose_places(entries, order, leading);
  plan.starts = {0};
  plan.slots.resize(entries.rows.size());
  const Entries lower = in_lower_triangle(entries, plan.places);
  add_sparse_columns(lower, leading, most_bytes, plan);
  check_room(plan, plan.corner(), most_bytes);
  const Size first = plan.sparse_columns();
  for (std::size_t e = 0; e < lower.rows.size(); ++e) {
    if (lower.columns[e] < first) continue;
    plan.slots[e] =
        plan.starts.back() + (lower.columns[e] - first) * plan.corner() + lower.rows[e] - first;
  }
  plan.by_row = bucket_by(plan.rows, order);
  plan.by_depth = columns_by_depth(plan);
  return plan;
}

}  // namespace gpubase
