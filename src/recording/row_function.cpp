#include "recording/row_function.h"

namespace gpubase::recording {

Expr spread_operand(Device& device, const RowOperand& operand, Size rows, Size points) {
  const Size length = rows * points;
  if (const Expr& values = operand.by_row) {
    if (values->length == length) return values;
    return gather(store(device, values).expression(), counter(length, {1, rows}));
  }
  if (operand.by_point.size() == 1) return scalar(operand.by_point.front());
  const Array numbers = store(device, host_vector(operand.by_point.data(), DType::kDouble, points));
  return gather(numbers.expression(), counter(length, {rows, 0}));
}

}  // namespace gpubase::recording
