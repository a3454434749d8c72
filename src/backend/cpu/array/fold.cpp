#include <algorithm>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/folds.h"
#include "backend/cpu/array/interpreter.h"
#include "exec/pieces.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

// A run is at least this long, which keeps the partial states small beside the array.
constexpr Size kShortestRun = 256;
// Bounds the states that wait to be merged.
constexpr Size kMostPartials = Size{1} << 20;

// The elements from i, k and o on, along the three axes of an Axis.
struct Part {
  Size i;
  Size width;
  Size k;
  Size length;
  Size o;
};

// `end` is where the caller's reading ends, if it is contiguous.
template <class Folder, class Value>
void add_part(Interpreter& interpreter, const Axis& axis, const Part& part, Size end,
              typename Folder::State* states) {
  const Size first = (part.o * axis.length + part.k) * axis.inner + part.i;
  const bool is_contiguous = part.width == axis.inner;
  const Size most_rows = is_contiguous ? kBlock / part.width : 1;
  for (Size done = 0; done < part.length; done += most_rows) {
    const Size rows = std::min(most_rows, part.length - done);
    const Size at = first + done * axis.inner;
    const auto* values = static_cast<const Value*>(
        interpreter.run_ahead(at, rows * part.width, is_contiguous ? end : at + part.width));
    if (part.width == 1) {
      // In a register, which `states` cannot be.
      typename Folder::State state = *states;
      for (Size k = 0; k < rows; ++k) Folder::add(&state, values[k], part.k + done + k);
      *states = state;
      continue;
    }
    for (Size k = 0; k < rows; ++k, values += part.width) {
      for (Size i = 0; i < part.width; ++i) Folder::add(&states[i], values[i], part.k + done + k);
    }
  }
}

template <class Folder>
std::vector<typename Folder::State> fresh_states(Size count) {
  typename Folder::State state;
  Folder::start(&state);
  return std::vector<typename Folder::State>(count, state);
}

// How the tasks cover an array. It depends on the shape alone, so the threads change no bit.
struct Tasks {
  Axis axis;
  Size width = std::min(axis.inner, kBlock);
  Size across = ceil_div(axis.inner, width);
  Size run = std::max(kTile / width, kShortestRun);
  Size splits = ceil_div(axis.length, run);
  // Places along the outer axis that a task takes one after another. Only unsplit ones take
  // several.
  Size slabs = std::max<Size>(1, kTile / (width * axis.length));

  [[nodiscard]] Size count() const { return across * splits * ceil_div(axis.outer, slabs); }
  [[nodiscard]] Part first_part(Size task) const {
    const Size i = task % across * width;
    const Size k = task / across % splits * run;
    return {i, std::min(width, axis.inner - i), k, std::min(run, axis.length - k),
            task / across / splits * slabs};
  }
};

template <class Folder, class Value>
void fold_whole_runs(const Pass& pass, const Tasks& tasks, typename Folder::result_t* result) {
  const Axis& axis = tasks.axis;
  run_tasks(tasks.count(), [&](Size task) {
    Part part = tasks.first_part(task);
    const Size end_o = std::min(part.o + tasks.slabs, axis.outer);
    Interpreter interpreter(pass);
    std::vector<typename Folder::State> states(part.width);
    for (; part.o < end_o; ++part.o) {
      for (auto& state : states) Folder::start(&state);
      add_part<Folder, Value>(interpreter, axis, part, end_o * axis.length * axis.inner,
                              states.data());
      auto* out = result + part.o * axis.inner + part.i;
      for (const auto& state : states) *out++ = Folder::finish(&state);
    }
  });
}

template <class Folder, class Value>
void fold_split_runs(const Pass& pass, const Tasks& tasks, typename Folder::result_t* result) {
  const Axis& axis = tasks.axis;
  auto totals = fresh_states<Folder>(axis.inner * axis.outer);
  Pace pace = pace_of_threads();
  pace.most = kMostPartials / std::max<Size>(tasks.width, kShortestRun);
  run_in_pieces(nullptr, tasks.count(), pace, [&](Size first, Size count) {
    auto partials = fresh_states<Folder>(count * tasks.width);
    parallel_for(count, [&](Size k) {
      const Part part = tasks.first_part(first + k);
      Interpreter interpreter(pass);
      auto states = fresh_states<Folder>(part.width);
      const Size end = (part.o * axis.length + part.k + part.length) * axis.inner;
      add_part<Folder, Value>(interpreter, axis, part, end, states.data());
      std::copy(states.begin(), states.end(), &partials[k * tasks.width]);
    });
    for (Size k = 0; k < count; ++k) {
      const Part part = tasks.first_part(first + k);
      for (Size i = 0; i < part.width; ++i) {
        Folder::merge(&totals[part.o * axis.inner + part.i + i], &partials[k * tasks.width + i]);
      }
    }
  });
  for (const auto& total : totals) *result++ = Folder::finish(&total);
}

template <class Folder, class Value>
void scan_with(const Pass& pass, typename Folder::result_t* result) {
  using State = typename Folder::State;
  const Size length = pass.program().length();
  std::vector<State> before = fresh_states<Folder>(ceil_div(length, kTile));
  run_tasks(static_cast<Size>(before.size()) - 1, [&](Size tile) {
    Interpreter interpreter(pass);
    add_part<Folder, Value>(interpreter, {1, length, 1}, {0, 1, tile * kTile, kTile, 0}, length,
                            &before[tile + 1]);
  });
  for (std::size_t tile = 1; tile < before.size(); ++tile)
    Folder::merge(&before[tile], &before[tile - 1]);
  run_ranges(length, kTile, [&](Size first, Size count) {
    Interpreter(pass).for_each_block(first, count, [&](const void* values, Size at, Size size) {
      State state = before[first / kTile];
      for (Size i = 0; i < size; ++i) {
        Folder::add(&state, static_cast<const Value*>(values)[i], at + i);
        result[at + i] = Folder::finish(&state);
      }
      before[first / kTile] = state;
    });
  });
}

template <class Folder, class Value>
void scan_runs_with(const Pass& pass, Size length, typename Folder::result_t* result) {
  run_ranges(pass.program().length(), round_up(kTile, length), [&](Size first, Size count) {
    typename Folder::State state{};
    Size left = 0;
    Interpreter(pass).for_each_block(first, count, [&](const void* values, Size at, Size size) {
      for (Size i = 0; i < size; ++i, --left) {
        if (left == 0) {
          Folder::start(&state);
          left = length;
        }
        Folder::add(&state, static_cast<const Value*>(values)[i], 0);
        result[at + i] = Folder::finish(&state);
      }
    });
  });
}

// Calls use(pass, folder, zero) with the fold's struct and a value of the expression's type.
template <class Use>
void run_fold(const Expr& values, Fold fold, const Use& use) {
  const WithoutThreads if_short(values->length < kTile);
  const Pass pass(values);
  with_element(values->type, [&](auto zero) {
    folds::with_fold<decltype(zero)>(fold, [&](auto folder) { use(pass, folder, zero); });
  });
  pass.finish();
}

}  // namespace

void fold(const Expr& values, Fold fold, const Axis& axis, void* result) {
  run_fold(values, fold, [&](const Pass& pass, auto folder, auto zero) {
    using Folder = decltype(folder);
    using Value = decltype(zero);
    const Tasks tasks{axis};
    const auto fold_runs =
        tasks.splits > 1 ? fold_split_runs<Folder, Value> : fold_whole_runs<Folder, Value>;
    fold_runs(pass, tasks, static_cast<typename Folder::result_t*>(result));
  });
}

void scan(const Expr& values, Fold fold, void* result) {
  run_fold(values, fold, [&](const Pass& pass, auto folder, auto zero) {
    using Folder = decltype(folder);
    scan_with<Folder, decltype(zero)>(pass, static_cast<typename Folder::result_t*>(result));
  });
}

void scan_runs(const Expr& values, Fold fold, Size length, void* result) {
  run_fold(values, fold, [&](const Pass& pass, auto folder, auto zero) {
    using Folder = decltype(folder);
    scan_runs_with<Folder, decltype(zero)>(pass, length,
                                           static_cast<typename Folder::result_t*>(result));
  });
}

}  // namespace gpubase::cpu
