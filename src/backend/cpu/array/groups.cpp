#include <vector>

#include "backend/cpu/array/evaluate.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

template <class Real>
void add_by_group(const Runs& columns, const std::int32_t* groups, Size count, Real* result) {
  run_tasks(columns.count, [&](Size column) {
    const Real* values = static_cast<const Real*>(columns.buffer->handle) + column * columns.length;
    std::vector<KahanSum> sums(count);
    for (Size row = 0; row < columns.length; ++row) sums[groups[row] - 1].add(values[row]);
    for (Size group = 0; group < count; ++group) {
      result[column * count + group] = static_cast<Real>(sums[group].value());
    }
  });
}

}  // namespace

void sum_by_group(const Runs& columns, const std::int32_t* groups, Size count, void* result) {
  if (columns.type == DType::kFloat) {
    return add_by_group(columns, groups, count, static_cast<float*>(result));
  }
  add_by_group(columns, groups, count, static_cast<double*>(result));
}

}  // namespace gpubase::cpu
