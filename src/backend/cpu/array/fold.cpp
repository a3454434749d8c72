#include <algorithm>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/folds.h"
#include "backend/cpu/array/interpreter.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

// A run is at least this long, which keeps the partial states small beside the array.
constexpr Size kShortestRun = 256;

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
      for (Size k = 0; k < rows; ++k) state = Folder::add(state, values[k], part.k + done + k);
      *states = state;
      continue;
    }
    for (Size k = 0; k < rows; ++k, values += part.width) {
      for (Size i = 0; i < part.width; ++i)
        states[i] = Folder::add(states[i], values[i], part.k + done + k);
    }
  }
}

template <class Folder, class Value>
void fold_with(const Pass& pass, const Axis& axis, typename Folder::result_t* result) {
  using State = typename Folder::State;
  const Size width = std::min(axis.inner, kBlock);
  const Size across = ceil_div(axis.inner, width);
  const Size run = std::max(kTile / width, kShortestRun);
  const Size splits = ceil_div(axis.length, run);
  const Size slabs = std::max<Size>(1, kTile / (width * axis.length));
  std::vector<State> partials(splits > 1 ? axis.outer * splits * axis.inner : 0);

  parallel_for(across * splits * ceil_div(axis.outer, slabs), [&](Size task) {
    const Size split = task / across % splits;
    Part part{task % across * width, 0, split * run, std::min(run, axis.length - split * run),
              task / across / splits * slabs};
    part.width = std::min(width, axis.inner - part.i);
    const Size end_o = std::min(part.o + slabs, axis.outer);
    const Size end = ((end_o - 1) * axis.length + part.k + part.length) * axis.inner;
    Interpreter interpreter(pass);
    std::vector<State> states(part.width);
    for (; part.o < end_o; ++part.o) {
      std::fill(states.begin(), states.end(), Folder::start());
      add_part<Folder, Value>(interpreter, axis, part, end, states.data());
      if (splits > 1) {
        std::copy(states.begin(), states.end(),
                  &partials[(part.o * splits + split) * axis.inner + part.i]);
      } else {
        std::transform(states.begin(), states.end(), result + part.o * axis.inner + part.i,
                       Folder::finish);
      }
    }
  });

  for (Size at = 0; splits > 1 && at < axis.inner * axis.outer; ++at) {
    const State* first = &partials[at / axis.inner * splits * axis.inner + at % axis.inner];
    State state = Folder::start();
    for (Size split = 0; split < splits; ++split)
      state = Folder::merge(state, first[split * axis.inner]);
    result[at] = Folder::finish(state);
  }
}

template <class Folder, class Value>
void scan_with(const Pass& pass, typename Folder::result_t* result) {
  using State = typename Folder::State;
  const Size length = pass.program().length();
  std::vector<State> before(ceil_div(length, kTile), Folder::start());
  parallel_for(static_cast<Size>(before.size()) - 1, [&](Size tile) {
    Interpreter interpreter(pass);
    add_part<Folder, Value>(interpreter, {1, length, 1}, {0, 1, tile * kTile, kTile, 0}, length,
                            &before[tile + 1]);
  });
  for (std::size_t tile = 1; tile < before.size(); ++tile)
    before[tile] = Folder::merge(before[tile - 1], before[tile]);
  parallel_pieces(length, kTile, [&](Size first, Size count) {
    Interpreter(pass).for_each_block(first, count, [&](const void* values, Size at, Size size) {
      State state = before[first / kTile];
      for (Size i = 0; i < size; ++i) {
        state = Folder::add(state, static_cast<const Value*>(values)[i], at + i);
        result[at + i] = Folder::finish(state);
      }
      before[first / kTile] = state;
    });
  });
}

// Calls use(pass, folder, zero) with the fold's struct and a value of the expression's type.
template <class Use>
void run_fold(const Expr& values, Fold fold, const Use& use) {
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
    fold_with<Folder, decltype(zero)>(pass, axis, static_cast<typename Folder::result_t*>(result));
  });
}

void scan(const Expr& values, Fold fold, void* result) {
  run_fold(values, fold, [&](const Pass& pass, auto folder, auto zero) {
    using Folder = decltype(folder);
    scan_with<Folder, decltype(zero)>(pass, static_cast<typename Folder::result_t*>(result));
  });
}

}  // namespace gpubase::cpu
