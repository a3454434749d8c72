#include <algorithm>
#include <vector>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/folds.h"
#include "backend/cpu/array/keys.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

constexpr Size kLeastRows = 32 * kKiB;
constexpr Size kMostParts = 256;
// A part has at least so many rows for each group, whose states it has to start and merge.
constexpr Size kRowsForGroup = 4;
// So many columns keep the threads busy by themselves.
constexpr Size kEnoughColumns = 16;

// As the structs of folds.h. Floats and integers are added as doubles.
template <class Value>
struct Total {
  using State = KahanSum;

  static void start(State* state) { *state = {}; }
  static void add(State* state, Value x, Size /*position*/) {
    state->add(std::is_integral_v<Value> && is_missing(x) ? double_na() : x);
  }
  static void merge(State* state, const State* other) { state->merge(*other); }
  static Value finish(const State* state) {
    const double sum = state->value();
    const bool fits = !std::is_integral_v<Value> || std::abs(sum) < 0x1p31;
    return fits ? static_cast<Value>(sum) : na_of<Value>();
  }
};

// Folds value_at(row) by group. The parts depend on the shape alone, so the threads change no bit.
template <class Folder, class ValueAt, class Value>
void fold_rows(const Groups& groups, Size most_parts, const ValueAt& value_at, Value* result) {
  using State = typename Folder::State;
  const auto* codes = static_cast<const std::int32_t*>(groups.codes->handle);
  const Size parts = std::clamp<Size>(
      groups.length / std::max(kLeastRows, kRowsForGroup * groups.count), 1, most_parts);
  const Size each = ceil_div(groups.length, parts);
  std::vector<std::vector<State>> states(ceil_div(groups.length, each));
  run_ranges(groups.length, each, [&](Size first, Size count) {
    State fresh;
    Folder::start(&fresh);
    std::vector<State> own(groups.count, fresh);
    const Size least = groups.first;
    for (Size row = first; row < first + count; ++row) {
      const auto group = static_cast<std::size_t>(codes[row] - least);
      if (group < own.size()) Folder::add(&own[group], value_at(row), row);
    }
    states[first / each] = std::move(own);
  });
  run_ranges(groups.count, kLeastRows, [&](Size first, Size count) {
    for (Size group = first; group < first + count; ++group) {
      State& total = states.front()[group];
      for (std::size_t part = 1; part < states.size(); ++part)
        Folder::merge(&total, &states[part][group]);
      result[group] = Folder::finish(&total);
    }
  });
}

template <class Folder, class Value>
void fold_columns(const Runs& columns, const Groups& groups, Value* result) {
  const bool is_wide = columns.count >= kEnoughColumns;
  const auto fold_column = [&](Size column) {
    const auto* values =
        static_cast<const Value*>(columns.buffer->handle) + column * columns.length;
    fold_rows<Folder>(
        groups, is_wide ? 1 : kMostParts, [values](Size row) { return values[row]; },
        result + column * groups.count);
  };
  if (is_wide) return run_tasks(columns.count, fold_column);
  for (Size column = 0; column < columns.count; ++column) fold_column(column);
}

}  // namespace

void count_by_group(const Groups& groups, std::int32_t* result) {
  fold_rows<folds::WholeSum<std::int32_t>>(
      groups, kMostParts, [](Size /*row*/) { return 1; }, result);
}

void fold_by_group(const Runs& columns, Fold fold, const Groups& groups, void* result) {
  with_key_type(columns.type, [&](auto zero) {
    using Value = decltype(zero);
    const auto run = fold == Fold::kSum     ? fold_columns<Total<Value>, Value>
                     : fold == Fold::kLeast ? fold_columns<folds::Extreme<Value, false>, Value>
                                            : fold_columns<folds::Extreme<Value, true>, Value>;
    run(columns, groups, static_cast<Value*>(result));
  });
}

}  // namespace gpubase::cpu
