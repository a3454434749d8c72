#include <algorithm>
#include <numeric>
#include <vector>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/interpreter.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

// A tile has a cache line of the result open for each of its rows.
constexpr Size kTileRows = 128;

template <class Value>
void transpose_with(const Pass& pass, Size rows, Value* result) {
  const Size columns = pass.program().length() / rows;
  const Size tile_rows = std::min(rows, std::clamp(kTile / columns, kTileRows, kBlock));
  const Size tile_columns = kTile / tile_rows;
  const Size tiles_down = ceil_div(rows, tile_rows);
  run_tasks(tiles_down * ceil_div(columns, tile_columns), [&](Size tile) {
    const Size top = tile % tiles_down * tile_rows;
    const Size left = tile / tiles_down * tile_columns;
    const Size height = std::min(tile_rows, rows - top);
    const Size right = std::min(left + tile_columns, columns);
    Interpreter interpreter(pass);
    for (Size column = left; column < right; ++column) {
      const Size first = column * rows + top;
      const auto* values = static_cast<const Value*>(
          interpreter.run_ahead(first, height, height == rows ? right * rows : first + height));
      for (Size row = 0; row < height; ++row) result[(top + row) * columns + column] = values[row];
    }
  });
}

}  // namespace

void transpose(const Expr& values, Size rows, void* result) {
  const Pass pass(values);
  with_element(values->type, [&](auto zero) {
    transpose_with(pass, rows, static_cast<decltype(zero)*>(result));
  });
  pass.finish();
}

// On one thread, so that the last of equal positions wins.
void scatter(const Expr& positions, DType type, void* result) {
  const Pass pass(positions);
  with_element(type, [&](auto zero) {
    using Value = decltype(zero);
    const auto write = [&](const void* values, Size first, Size count) {
      for (Size i = 0; i < count; ++i) {
        const Size position = static_cast<const Size*>(values)[i];
        if (position >= 0) static_cast<Value*>(result)[position] = static_cast<Value>(first + i);
      }
    };
    run_in_pieces(nullptr, positions->length, {kTile, kTile}, [&](Size first, Size count) {
      Interpreter(pass).for_each_block(first, count, write);
    });
  });
  pass.finish();
}

Expr true_positions(const Expr& mask, bool keeps_missing, MemoryPool& pool) {
  const Pass pass(mask);
  const std::int32_t dropped = keeps_missing ? 0 : kIntegerNa;
  // Calls use(tile, indices, count) on each block. No branch depends on a value.
  const auto for_each_block = [&](const auto& use) {
    run_ranges(mask->length, kTile, [&](Size first, Size count) {
      Interpreter(pass).for_each_block(first, count, [&](const void* block, Size at, Size size) {
        Size indices[kBlock];
        Size kept = 0;
        for (Size i = 0; i < size; ++i) {
          const std::int32_t value = static_cast<const std::int32_t*>(block)[i];
          indices[kept] = value == kIntegerNa ? -1 : at + i;
          kept += static_cast<Size>(value != 0) & static_cast<Size>(value != dropped);
        }
        use(first / kTile, indices, kept);
      });
    });
  };
  std::vector<Size> starts(ceil_div(mask->length, kTile) + 1);
  for_each_block([&](Size tile, const Size*, Size count) { starts[tile + 1] += count; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const Size total = starts.back();
  SharedBuffer result = pool.allocate(total * size_of(DType::kIndex));
  for_each_block([&](Size tile, const Size* indices, Size count) {
    std::copy_n(indices, count, static_cast<Size*>(result->handle) + starts[tile]);
    starts[tile] += count;
  });
  pass.finish();
  return device_vector(std::move(result), DType::kIndex, total);
}

void put(const Expr& positions, const Expr& values, void* result) {
  const Pass pass(positions);
  with_element(values->type, [&](auto zero) {
    using Value = decltype(zero);
    const auto* from = static_cast<const Value*>(values->source.buffer->handle);
    const auto write = [&](const void* at, Size first, Size count) {
      for (Size i = 0, k = first % values->length; i < count; ++i) {
        static_cast<Value*>(result)[static_cast<const Size*>(at)[i]] = from[k];
        if (++k == values->length) k = 0;
      }
    };
    run_ranges(positions->length, kTile, [&](Size first, Size count) {
      Interpreter(pass).for_each_block(first, count, write);
    });
  });
  pass.finish();
}

}  // namespace gpubase::cpu
