#include "array/sorting.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/error.h"
#include "runtime/random.h"

namespace gpubase {
namespace {

// The host selects among so many values in the time of a trip to the device.
constexpr Size kMostForHost = 16 * kKiB;
constexpr Size kLongestSample = 4 * kKiB;
// The limits lie so many standard errors either side of the wanted rank.
constexpr double kMargin = 4;
// Selecting so many ranks one after another takes about as long as a sort.
constexpr std::size_t kMostSelections = 12;

Runs as_run(const Array& array) { return {array.buffer.get(), array.type, array.length}; }

void require_alike(DType a, DType b) {
  if (a != b) throw Error(ErrorKind::kInput, "The values and their table differ in type.");
}

std::vector<double> present_on_host(const Array& array) {
  std::vector<double> values(array.length);
  array.device->download(values.data(), DType::kDouble, *array.buffer, array.type, 0, array.length);
  values.erase(std::remove_if(values.begin(), values.end(), is_missing<double>), values.end());
  return values;
}

std::vector<double> values_at(const Array& array, const std::vector<Size>& places) {
  const Array at = store(
      *array.device, host_vector(places.data(), DType::kIndex, static_cast<Size>(places.size())));
  return present_on_host(copy(*array.device, gather(array.expression(), at.expression())));
}

double nth(std::vector<double>& values, Size rank) {
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

// One value from a random place in each of equal stretches.
std::vector<double> sample_of(const Array& keys) {
  const Size count = std::min(kLongestSample, keys.length / 16);
  const Size stretch = keys.length / count;
  RandomStream random(1, 1);
  std::vector<Size> places(count);
  for (Size k = 0; k < count; ++k)
    places[k] = k * keys.length / count +
                static_cast<Size>(random.uniform() * static_cast<double>(stretch));
  return values_at(keys, places);
}

using Selected = std::optional<std::vector<double>>;

// Floyd and Rivest's selection, for ranks that ascend and are close together. A sample gives limits
// around them, and one pass keeps what lies between. It gives nothing if the sample misled.
Selected select_close(const Array& keys, Size present, const std::vector<Size>& ranks) {
  std::vector<double> found;
  if (keys.length <= kMostForHost) {
    std::vector<double> all = present_on_host(keys);
    for (const Size rank : ranks) found.push_back(nth(all, rank));
    return found;
  }
  std::vector<double> sample = sample_of(keys);
  const auto size = static_cast<double>(sample.size());
  const double share = static_cast<double>(ranks.front()) / static_cast<double>(present);
  const double margin = kMargin * (std::sqrt(size * share * (1 - share)) + 2);
  if (4 * margin > size) return std::nullopt;
  const double widest = is_real(keys.type) ? HUGE_VAL : std::numeric_limits<std::int32_t>::max();
  const auto limit = [&](double place) {
    return place < 0 ? -widest : place >= size ? widest : nth(sample, static_cast<Size>(place));
  };
  const double low = limit(size * share - margin);
  const double high = limit(size * share + margin);
  Array kept = allocate_array(*keys.device, keys.type,
                              static_cast<Size>(3 * margin / size * static_cast<double>(present)));
  const Census census =
      keys.device->arrays().sift(as_run(keys), low, high, *kept.buffer, kept.length);
  const Size start = census.below + census.at_low;
  const Size end = start + census.between;
  if (census.between > kept.length || ranks.front() < census.below ||
      ranks.back() >= end + census.at_high)
    return std::nullopt;

  std::vector<Size> inner;
  for (const Size rank : ranks) {
    if (rank < start) found.push_back(low);
    if (rank >= start && rank < end) inner.push_back(rank - start);
  }
  if (!inner.empty()) {
    kept.length = census.between;
    const std::vector<double> between = order_statistics(kept, kept.length, inner);
    found.insert(found.end(), between.begin(), between.end());
  }
  found.resize(ranks.size(), high);
  return found;
}

Selected select_each(const Array& keys, Size present, const std::vector<Size>& ranks) {
  std::vector<double> found;
  for (auto first = ranks.begin(), end = first; first != ranks.end(); first = end) {
    end = std::find_if(first, ranks.end(), [&](Size rank) { return rank > *first + 1; });
    const Selected some = select_close(keys, present, {first, end});
    if (!some) return std::nullopt;
    found.insert(found.end(), some->begin(), some->end());
  }
  return found;
}

}  // namespace

Array store_keys(Device& device, const Expr& values) {
  if (values->length > std::numeric_limits<std::int32_t>::max() || !is_key_type(values->type))
    throw Error(ErrorKind::kInput, "Sorting and grouping take at most 2^31 - 1 numbers.");
  return store(device, values);
}

Sorted sort_runs(const Array& keys, Size length, Direction direction, bool with_order) {
  Device& device = *keys.device;
  if (keys.length == 0) return {keys.buffer, keys.buffer};
  if (length <= 0 || keys.length % length != 0)
    throw Error(ErrorKind::kInput, "An array's dimensions do not match its length.");
  Sorted sorted = device.arrays().sort({keys.buffer.get(), keys.type, length, keys.length / length},
                                       direction, with_order);
  if (sorted.values) return sorted;

  // All the values are sorted together, and then by their runs.
  const auto places_by = [&](const Array& values, Direction way) {
    const SharedBuffer order = device.arrays().sort(as_run(values), way, true).order;
    return cast(device_vector(order, DType::kInteger, keys.length), DType::kIndex) -
           index_scalar(1);
  };
  const Expr by_value = store(device, places_by(keys, direction)).expression();
  const Expr runs = cast(operation("%/%", {by_value, index_scalar(length)}), DType::kInteger);
  const Expr places = gather(by_value, places_by(store(device, runs), {}));
  sorted.values = copy(device, gather(keys.expression(), places)).buffer;
  if (with_order) {
    const Expr within = operation("%%", {places, index_scalar(length)}) + index_scalar(1);
    sorted.order = copy(device, cast(within, DType::kInteger)).buffer;
  }
  return sorted;
}

std::vector<double> order_statistics(const Array& keys, Size present,
                                     const std::vector<Size>& ranks) {
  if (ranks.empty()) return {};
  if (!std::is_sorted(ranks.begin(), ranks.end()) || ranks.front() < 0 || ranks.back() >= present)
    throw Error(ErrorKind::kInput, "The ranks must ascend, and lie among the values.");
  if (ranks.size() <= kMostSelections) {
    if (Selected found = select_each(keys, present, ranks)) return *std::move(found);
  }
  const Sorted sorted = sort_runs(keys, keys.length, {}, false);
  return values_at({keys.device, sorted.values, keys.type, keys.length}, ranks);
}

Expr search_sorted(const Expr& values, const Array& sorted, bool counts_equal) {
  require_alike(values->type, sorted.type);
  const Array result = allocate_array(*sorted.device, DType::kInteger, values->length);
  if (result.length > 0)
    sorted.device->arrays().search(values, as_run(sorted), counts_equal, *result.buffer);
  return result.expression();
}

Expr match(const Array& values, const Array& table) {
  require_alike(values.type, table.type);
  Device& device = *values.device;
  if (values.length == 0 || table.length == 0)
    return copy(device, scalar(double_na(), DType::kInteger, values.length)).expression();
  const Array result = allocate_array(device, DType::kInteger, values.length);
  device.arrays().match(as_run(values), as_run(table), *result.buffer);
  return result.expression();
}

Expr unique(const Array& values) {
  Device& device = *values.device;
  if (values.length == 0) return values.expression();
  const Array room = allocate_array(device, values.type, values.length);
  const std::optional<Size> count = device.arrays().unique(as_run(values), *room.buffer);
  return count ? copy(device, slice(room.expression(), 0, *count)).expression() : nullptr;
}

}  // namespace gpubase
