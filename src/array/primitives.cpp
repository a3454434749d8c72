#include "array/primitives.h"

#include "array/fusion.h"
#include "runtime/error.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

void require_defined(bool is_defined, DType type) {
  if (is_defined) return;
  throw Error(ErrorKind::kInput,
              "That is not defined for " + std::string(type_name(type)) + " values.");
}

void require_shape(bool matches) {
  if (!matches) throw Error(ErrorKind::kInput, "An array's dimensions do not match its length.");
}

// Calls find(runs, result) to write `count` values for each run.
template <class Find>
Expr from_each_run(Device& device, const Expr& values, Size length, Size count, const Find& find) {
  require_defined(is_real(values->type), values->type);
  require_shape(count > 0 && count <= length && values->length % length == 0);
  const Array stored = store(device, values);
  const Runs runs{stored.buffer.get(), stored.type, length, stored.length / length};
  const Array result = allocate_array(device, stored.type, runs.count * count);
  if (runs.count > 0) find(runs, *result.buffer);
  return result.expression();
}

}  // namespace

Expr fold_along(Device& device, const Expr& values, Fold fold, const Axis& axis,
                double of_nothing) {
  require_defined(is_defined(fold, values->type), values->type);
  require_shape(axis.inner * axis.length * axis.outer == values->length);
  const DType type = result_type(fold, values->type);
  if (values->length == 0)
    return copy(device, scalar(of_nothing, type, axis.inner * axis.outer)).expression();
  const Array result = allocate_array(device, type, axis.inner * axis.outer);
  device.arrays().fold(values, fold, axis, *result.buffer);
  return result.expression();
}

Expr scan(Device& device, const Expr& values, Fold fold) {
  require_defined(is_defined(fold, values->type) && can_scan(fold), values->type);
  if (values->length == 0) return values;
  const Array result = allocate_array(device, values->type, values->length);
  device.arrays().scan(values, fold, *result.buffer);
  return result.expression();
}

Expr scan_runs(Device& device, const Expr& values, Fold fold, Size length) {
  require_defined(is_defined(fold, values->type) && can_scan(fold), values->type);
  require_shape(length > 0 && values->length > 0 && values->length % length == 0);
  const Array result = allocate_array(device, values->type, values->length);
  if (device.arrays().scan_runs(values, fold, length, *result.buffer)) return result.expression();
  const Expr stored = store(device, values).expression();
  for (Size first = 0; first < values->length; first += length) {
    host().poll_interrupt();
    device.arrays().evaluate(scan(device, slice(stored, first, length), fold), *result.buffer,
                             first);
  }
  return result.expression();
}

Expr transposed(Device& device, const Expr& values, Size rows) {
  if (values->length == 0 || rows == 1 || rows == values->length) return values;
  require_shape(rows > 0 && values->length % rows == 0);
  const Array result = allocate_array(device, values->type, values->length);
  device.arrays().transpose(values, rows, *result.buffer);
  return result.expression();
}

Expr concatenate(Device& device, const std::vector<Expr>& parts) {
  const DType type = type_on(device, common_type(parts));
  Size length = 0;
  for (const Expr& part : parts) length += part->length;
  const Array result = allocate_array(device, type, length);
  Size offset = 0;
  for (const Expr& part : parts) {
    device.arrays().evaluate(cast(part, type), *result.buffer, offset);
    offset += part->length;
  }
  return result.expression();
}

Expr select_rank(Device& device, const Expr& values, Size length, Size rank) {
  require_shape(rank >= 0 && rank < length);
  return from_each_run(device, values, length, 1, [&](const Runs& runs, Buffer& result) {
    device.arrays().select(runs, rank, result);
  });
}

Expr sort_greatest(Device& device, const Expr& values, Size length, Size count) {
  return from_each_run(device, values, length, count, [&](const Runs& runs, Buffer& result) {
    device.arrays().sort_greatest(runs, count, result);
  });
}

Expr scatter_indices(Device& device, const Expr& positions, Size length, bool may_repeat) {
  constexpr Size kMostIntegers = std::numeric_limits<std::int32_t>::max();
  if (may_repeat && positions->length > kMostIntegers) {
    throw Error(
        ErrorKind::kInput,
        "An index of numbers to assign to can have at most 2^31 - 1 of them. Use a logical one.");
  }
  const DType type = positions->length > kMostIntegers ? DType::kIndex : DType::kInteger;
  const Array result = copy(device, scalar(-1, type, length));
  if (positions->length > 0 && length > 0) {
    const Expr end = scalar(static_cast<double>(length), DType::kIndex);
    device.arrays().scatter(operation("if_below", {cast(positions, DType::kIndex), end}), type,
                            *result.buffer);
  }
  return cast(result.expression(), DType::kIndex);
}

Expr true_positions(Device& device, const Expr& mask, bool keeps_missing) {
  require_defined(mask->type == DType::kLogical, mask->type);
  if (!is_better_unstored(device, mask)) store(device, mask);
  if (Expr found = device.arrays().true_positions(mask, keeps_missing)) return found;
  const Expr is_true = keeps_missing ? apply(device, "|", {mask, apply(device, "is.na", {mask})})
                                     : apply(device, "is_true", {mask});
  const bool is_long = mask->length > std::numeric_limits<std::int32_t>::max();
  const Expr ranks =
      scan(device, coerce(device, is_true, is_long ? DType::kIndex : DType::kInteger), Fold::kSum);
  Size count = 0;
  if (mask->length > 0)
    device.download(&count, DType::kIndex, *ranks->source.buffer, ranks->type, mask->length - 1, 1);
  const Expr places = coerce(device, ranks, DType::kIndex) - index_scalar(1);
  const Expr none = index_scalar(-1);
  Expr found =
      scatter_indices(device, apply(device, "ifelse", {is_true, places, none}), count, false);
  return keeps_missing ? apply(device, "ifelse", {take(device, mask, found), found, none}) : found;
}

}  // namespace gpubase
