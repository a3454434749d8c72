#include "linalg/elimination.h"

#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include "exec/pieces.h"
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
// So that a slot's number has 32 bits.
constexpr std::size_t kMostEntries = 1 << 30;
constexpr Size kSparseEntryBytes = 32;
// The corner, its factor and its inverse.
constexpr Size kCornerEntryBytes = 24;
constexpr Size kLeastItems = 64 * kKiB;
constexpr Size kItemsForKey = 2;
constexpr Size kRowsOfSample = 31;
constexpr Size kColumnsOfPoll = 64;

template <class Visit>
void each_item(const Buckets& buckets, Size key, const Visit& visit) {
  for (Size at = buckets.starts[key]; at < buckets.starts[key + 1]; ++at) visit(buckets.items[at]);
}

void move_to_lower_triangle(Entries& entries, const std::vector<SparseIndex>& places) {
  for (std::size_t e = 0; e < entries.rows.size(); ++e) {
    std::tie(entries.columns[e], entries.rows[e]) =
        std::minmax(places[entries.rows[e]], places[entries.columns[e]]);
  }
}

// The upper triangle of what remains after the leading variables. Empty if it is nearly dense.
Eigen::SparseMatrix<double> remaining_pattern(const Entries& lower, const Buckets& by_column,
                                              Size order, Size leading) {
  const Size size = order - leading;
  const Buckets by_row = bucket_by(lower.rows, order);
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
bool reorder(const Entries& lower, const Buckets& by_column, Size leading,
             std::vector<SparseIndex>& places) {
  const auto order = static_cast<Size>(places.size());
  if (order - leading <= kSmallCorner) return false;
  const auto pattern = remaining_pattern(lower, by_column, order, leading);
  if (pattern.rows() == 0) return false;
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, SparseIndex> sequence;
  Eigen::AMDOrdering<SparseIndex>()(pattern.selfadjointView<Eigen::Upper>(), sequence);
  for (Size k = 0; k < pattern.rows(); ++k)
    places[leading + sequence.indices()[k]] = static_cast<SparseIndex>(leading + k);
  return true;
}

void check_count(std::size_t entries) {
  if (entries <= kMostEntries) return;
  throw Error(ErrorKind::kMemory, "The factor of the effects would have more than 2^30 entries.");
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
void add_sparse_columns(const Entries& lower, const Buckets& by_column, Size leading,
                        Size most_bytes, Elimination& plan) {
  const Size order = plan.order();
  std::vector<SparseIndex> first_child(order, -1), next_child(order, -1), position(order, -1);
  plan.rows.reserve(lower.rows.size());
  plan.columns.reserve(lower.rows.size());
  for (SparseIndex j = 0; j < order; ++j) {
    const SparseIndex start = plan.starts.back();
    const auto add = [&](SparseIndex row) {
      if (position[row] >= start) return;
      position[row] = start;
      plan.rows.push_back(row);
    };
    each_item(by_column, j, [&](Size e) { add(lower.rows[e]); });
    for (Size child = first_child[j]; child >= 0; child = next_child[child]) {
      for (Size at = plan.starts[child] + 1; at < plan.starts[child + 1]; ++at) add(plan.rows[at]);
    }
    check_count(plan.rows.size());
    const auto end = static_cast<SparseIndex>(plan.rows.size());
    if (j >= leading && Size{end - start - 1} * kDenseShare > order - j) {
      plan.rows.resize(start);
      return;
    }
    std::sort(plan.rows.begin() + start, plan.rows.end());
    for (SparseIndex at = start; at < end; ++at) position[plan.rows[at]] = at;
    each_item(by_column, j, [&](Size e) { plan.slots[e] = position[lower.rows[e]]; });
    if (end > start + 1) next_child[j] = std::exchange(first_child[plan.rows[start + 1]], j);
    plan.starts.push_back(end);
    plan.columns.resize(end, j);
    check_room(plan, end - start, most_bytes);
    if (j % (kColumnsOfPoll * kColumnsOfPoll) == 0) host().poll_interrupt();
  }
}

void add_corner(const Entries& lower, const Buckets& by_column, Elimination& plan) {
  const auto first = static_cast<SparseIndex>(plan.sparse_columns());
  std::vector<SparseIndex> slot_of_row(plan.corner(), -1);
  for (SparseIndex j = first; j < plan.order(); ++j) {
    const Size start = plan.slot_count();
    each_item(by_column, j, [&](Size e) {
      SparseIndex& slot = slot_of_row[lower.rows[e] - first];
      if (slot < start) {
        slot = static_cast<SparseIndex>(plan.slot_count());
        plan.in_corner.rows.push_back(lower.rows[e] - first);
        plan.in_corner.columns.push_back(j - first);
      }
      plan.slots[e] = slot;
    });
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

// Each part of the items counts its own keys, and then knows where its items go.
Buckets bucket_by(const SparseIndex* keys, Size count, Size key_count) {
  const Size parts =
      std::clamp<Size>(count / std::max(kLeastItems, kItemsForKey * key_count), 1, host().threads);
  const Size each = std::max<Size>(ceil_div(count, parts), 1);
  std::vector<SparseIndex> places(parts * key_count);
  run_ranges(count, each, [&](Size first, Size some) {
    SparseIndex* own = places.data() + first / each * key_count;
    for (Size item = first; item < first + some; ++item) ++own[keys[item]];
  });
  Buckets buckets{std::vector<SparseIndex>(key_count + 1), {}};
  SparseIndex total = 0;
  for (Size key = 0; key < key_count; ++key) {
    for (Size part = 0; part < parts; ++part)
      total += std::exchange(places[part * key_count + key], total);
    buckets.starts[key + 1] = total;
  }
  buckets.items.resize(count);
  run_ranges(count, each, [&](Size first, Size some) {
    SparseIndex* own = places.data() + first / each * key_count;
    for (Size item = first; item < first + some; ++item)
      buckets.items[own[keys[item]]++] = static_cast<SparseIndex>(item);
  });
  return buckets;
}

Elimination plan_elimination(Entries entries, Size order, Size leading, Size most_bytes) {
  Elimination plan;
  check_count(entries.rows.size());
  plan.places.resize(order);
  std::iota(plan.places.begin(), plan.places.end(), 0);
  move_to_lower_triangle(entries, plan.places);
  Buckets by_column = bucket_by(entries.columns, order);
  if (reorder(entries, by_column, leading, plan.places)) {
    move_to_lower_triangle(entries, plan.places);
    by_column = bucket_by(entries.columns, order);
  }
  plan.starts = {0};
  plan.slots.resize(entries.rows.size());
  add_sparse_columns(entries, by_column, leading, most_bytes, plan);
  check_room(plan, plan.corner(), most_bytes);
  add_corner(entries, by_column, plan);
  plan.by_row = bucket_by(plan.rows, order);
  plan.by_depth = columns_by_depth(plan);
  return plan;
}

}  // namespace gpubase
