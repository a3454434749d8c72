#include "array/places.h"

#include "array/fusion.h"

namespace gpubase {
namespace {

Expr recycled(Device& device, const Expr& values, Size length) {
  if (values->length == length) return values;
  if (values->is_scalar()) return scalar(values->scalar, values->type, length);
  return gather(store(device, values).expression(), counter(length, {1, values->length}));
}

}  // namespace

Places cross(Device& device, const std::vector<Places>& axes, const std::vector<Size>& extents) {
  Places all{1, 0, nullptr};
  bool are_neighbours = true;
  Size stride = 1;
  for (std::size_t k = 0; k < axes.size(); stride *= extents[k++]) {
    are_neighbours = are_neighbours && !axes[k].at && (axes[k].count == 1 || all.count == stride);
    all.count *= axes[k].count;
    all.first += axes[k].first * stride;
  }
  if (are_neighbours || all.count == 0) return all;
  if (axes.size() == 1) return axes.front();

  Expr positions = index_scalar(all.first);
  Size each = stride = 1;
  for (std::size_t k = 0; k < axes.size(); each *= axes[k].count, stride *= extents[k++]) {
    const Places& axis = axes[k];
    if (!axis.at && axis.count == 1) continue;
    Expr along = counter(all.count, {each, axis.count});
    if (axis.at) along = axis.count == all.count ? axis.at : take(device, axis.at, along);
    if (k > 0) along = apply(device, "*", {along, index_scalar(stride)});
    positions = apply(device, "+", {along, positions});
  }
  return {all.count, 0, positions};
}

Expr extract(Device& device, const Expr& values, const Places& places) {
  if (places.count == 0) return allocate_array(device, values->type, 0).expression();
  if (places.at) return take(device, values, places.at);
  if (2 * places.count < values->length && !is_better_unstored(device, values)) {
    const Expr part = slice(store(device, values).expression(), places.first, places.count);
    return copy(device, part).expression();
  }
  return take(device, values, counter(places.count) + index_scalar(places.first));
}

void overwrite(const Array& target, const Places& places, const Expr& values) {
  Device& device = *target.device;
  const Expr fitted = cast(values, target.type);
  if (!places.at) {
    return device.arrays().evaluate(recycled(device, fitted, places.count), *target.buffer,
                                    places.first);
  }
  device.arrays().put(places.at, store(device, fitted).expression(), *target.buffer);
}

}  // namespace gpubase
