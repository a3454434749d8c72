#include "array/groups.h"

#include "array/sorting.h"
#include "runtime/error.h"

namespace gpubase {

Expr count_by_group(Device& device, const Expr& codes, std::int32_t first, Size count) {
  const Array stored = store_keys(device, cast(codes, DType::kInteger));
  const Array result = copy(device, scalar(0, DType::kInteger, count));
  if (stored.length > 0 && count > 0) {
    device.arrays().count_by_group({stored.buffer.get(), stored.length, first, count},
                                   *result.buffer);
  }
  return result.expression();
}

Expr fold_by_group(Device& device, const Expr& values, Fold fold, const Expr& codes,
                   std::int32_t first, Size count) {
  const Array rows = store_keys(device, cast(codes, DType::kInteger));
  if (rows.length == 0 || values->length % rows.length != 0 || !is_key_type(values->type))
    throw Error(ErrorKind::kInput, "The values do not match their groups.");
  const Array stored = store(device, values);
  const Runs columns{stored.buffer.get(), stored.type, rows.length, stored.length / rows.length};
  const Array result = allocate_array(device, stored.type, count * columns.count);
  const bool is_done =
      result.length == 0 ||
      device.arrays().fold_by_group(columns, fold, {rows.buffer.get(), rows.length, first, count},
                                    *result.buffer);
  return is_done ? result.expression() : nullptr;
}

}  // namespace gpubase
