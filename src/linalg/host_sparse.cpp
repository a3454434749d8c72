#include "linalg/host_sparse.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "exec/host_memory.h"
#include "exec/pieces.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

constexpr Size kEntriesPerTask = 256 * kKiB;
// A task of the transposition searches every row, so it should find about this many in each.
constexpr Size kFoundPerSearch = 32;
// Neighbouring entries that a GPU reads together, and the elements of a factor in a cache line.
constexpr Size kNeighbours = 32;
constexpr SparseIndex kLineElements = 16;
constexpr Size kSamples = 256;

template <class Value>
std::unique_ptr<Value[]> uninitialised(Size count) {
  std::unique_ptr<Value[]> values(new Value[count]);
  prepare_pages(values.get(), count * Size{sizeof(Value)});
  return values;
}

// Calls task(first, count) on runs of rows, on all threads.
template <class Task>
void for_runs_of_rows(const HostSparse& matrix, const Task& task) {
  const Size tasks = ceil_div(matrix.entries + matrix.rows + 1, kEntriesPerTask);
  run_ranges(matrix.rows, std::max<Size>(1, matrix.rows / tasks), task);
}

const SparseIndex* first_from(const HostSparse& matrix, Size row, Size column) {
  return std::lower_bound(matrix.indices + matrix.starts[row],
                          matrix.indices + matrix.starts[row + 1], column);
}

// Calls visit(row, entry) on all entries. Those of one column come in order, on one thread.
template <class Visit>
void visit_by_bands(const HostSparse& matrix, const Visit& visit) {
  const Size for_cache = matrix.entries / (kFoundPerSearch * (matrix.rows + 1));
  const Size bands =
      std::min(std::max<Size>(host().threads, for_cache), matrix.entries / kEntriesPerTask + 1);
  run_ranges(matrix.columns, matrix.columns / bands + 1, [&](Size first, Size count) {
    for (Size row = 0; row < matrix.rows; ++row) {
      const Size end = matrix.starts[row + 1];
      for (Size entry = first_from(matrix, row, first) - matrix.indices;
           entry < end && matrix.indices[entry] < first + count; ++entry) {
        visit(row, entry);
      }
    }
  });
}

}  // namespace

HostSparseStore::HostSparseStore(Size rows, Size columns, Size entries)
    : starts(uninitialised<SparseIndex>(rows + 1)),
      indices(uninitialised<SparseIndex>(entries)),
      values(uninitialised<double>(entries)),
      rows_(rows),
      columns_(columns),
      entries_(entries) {}

bool is_valid(const HostSparse& matrix) {
  const SparseIndex* starts = matrix.starts;
  if (starts[0] != 0 || starts[matrix.rows] != matrix.entries ||
      !std::is_sorted(starts, starts + matrix.rows + 1)) {
    return false;
  }
  std::atomic<bool> is_sound{true};
  for_runs_of_rows(matrix, [&](Size first, Size count) {
    for (Size row = first; row < first + count; ++row) {
      SparseIndex last = -1;
      bool rises = true;
      for (Size entry = starts[row]; entry < starts[row + 1]; ++entry) {
        rises &= matrix.indices[entry] > last;
        last = matrix.indices[entry];
      }
      if (!rises || last >= matrix.columns) is_sound = false;
    }
  });
  return is_sound;
}

HostSparseStore transposed(const HostSparse& matrix) {
  HostSparseStore result(matrix.columns, matrix.rows, matrix.entries);
  // next[j] is where column j's next entry goes, and so ends as the start of the one after it.
  SparseIndex* next = result.starts.get() + 1;
  std::fill_n(result.starts.get(), matrix.columns + 1, 0);
  visit_by_bands(matrix, [&](Size /*row*/, Size entry) { ++next[matrix.indices[entry]]; });
  SparseIndex total = 0;
  for (Size j = 0; j < matrix.columns; ++j) total += std::exchange(next[j], total);
  host().poll_interrupt();
  visit_by_bands(matrix, [&](Size row, Size entry) {
    const SparseIndex place = next[matrix.indices[entry]]++;
    result.indices[place] = static_cast<SparseIndex>(row);
    result.values[place] = matrix.values[entry];
  });
  return result;
}

std::vector<SparseIndex> diagonal_entries(const HostSparse& matrix) {
  if (matrix.rows != matrix.columns || matrix.entries < matrix.rows) return {};
  std::vector<SparseIndex> entries(matrix.rows);
  std::atomic<bool> is_whole{true};
  for_runs_of_rows(matrix, [&](Size first, Size count) {
    for (Size row = first; row < first + count && is_whole; ++row) {
      const Size entry = first_from(matrix, row, row) - matrix.indices;
      if (entry == matrix.starts[row + 1] || matrix.indices[entry] != row) is_whole = false;
      entries[row] = static_cast<SparseIndex>(entry);
    }
  });
  if (!is_whole) entries.clear();
  return entries;
}

Tiling cut_into_tiles(const HostSparse& matrix) {
  Tiling tiling;
  const auto length_of = [&](Size row) { return matrix.starts[row + 1] - matrix.starts[row]; };
  SparseIndex row = 0;
  SparseIndex entry = 0;
  while (row < matrix.rows) {
    const auto number = static_cast<SparseIndex>(tiling.tiles.size());
    SparseTile& tile = tiling.tiles.emplace_back(SparseTile{row, entry, 0});
    const Size end = entry + kTileEntries;
    const Size end_row = std::min(matrix.rows, row + kTileEntries);
    for (; row < end_row && matrix.starts[row + 1] <= end; entry = matrix.starts[++row]) {
      if (length_of(row) > kLongestShortRow) tile.has_long_row = 1;
    }
    if (row == end_row || length_of(row) <= kLongestShortRow || entry == end) continue;
    entry = static_cast<SparseIndex>(end);
    tile.has_long_row = 1;
    if (tiling.split_rows.empty() || tiling.split_rows.back().row != row) {
      tiling.split_rows.push_back({row, number, 0});
    }
    ++tiling.split_rows.back().tiles;
  }
  tiling.tiles.push_back({row, entry, 0});
  return tiling;
}

bool is_scattered(const HostSparse& matrix) {
  const Size samples = std::min(kSamples, matrix.entries / kNeighbours);
  Size lines_read = 0;
  for (Size sample = 0; sample < samples; ++sample) {
    const SparseIndex* first = matrix.indices + sample * (matrix.entries / samples);
    std::vector<SparseIndex> lines(first, first + kNeighbours);
    for (SparseIndex& line : lines) line /= kLineElements;
    std::sort(lines.begin(), lines.end());
    lines_read += std::unique(lines.begin(), lines.end()) - lines.begin();
  }
  return 3 * lines_read > samples * kNeighbours;
}

}  // namespace gpubase
