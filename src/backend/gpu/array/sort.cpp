// A stable radix sort from the least significant digit, over only those bits in which the keys
// differ. The leading ones usually tell nearly all the values apart. So it sorts by those, and then
// puts the few neighbours that share them in order. Only if that fails does it take all the digits.

#include <algorithm>
#include <utility>
#include <vector>

#include "array/array.h"
#include "backend/gpu/array/gpu_arrays.h"
#include "backend/gpu/array/keys.h"

namespace gpubase::gpu {
namespace {

using Key = std::uint64_t;

constexpr Size kLongestShortRun = 1024;
// Values that a work-item holds in move_by_digit.cl, and in sort_neighbours.cl.
constexpr Size kMostItems = 16;
constexpr Size kNeighbourItems = 8;
// What move_by_digit.cl needs in local memory besides its tile.
constexpr Size kDigitBytes = 4 * kDigits * Size{sizeof(int)};
constexpr Size kMostTilesOfChunk = 16;
constexpr Size kChunksPerUnit = 24;
// The sign and exponent of a real tell few values apart.
constexpr int kIdleBits = 12;

// ORDER_PARAMETERS of keys.cl, and the bits from `low` up to `high` in which those keys differ.
struct Order {
  int is_descending;
  Key origin;
  Key missing_key;
  int low = 0;
  int high = 0;
};

// For keys from `least` to `greatest`, with all of `bits` among them.
Order order_of(DType type, Direction direction, Key least, Key greatest, Key bits,
               bool has_missing) {
  const Key range = greatest - least;
  const Key widest = type == DType::kDouble ? ~Key{0} : ~std::uint32_t{0};
  int low = __builtin_ctzll(bits);
  if (has_missing && widest - range < Key{1} << low) low = 0;
  const Key unit = has_missing ? Key{1} << low : 0;
  const Key start = direction.has_missing_first ? unit : 0;
  return {direction.is_descending ? 1 : 0,
          direction.is_descending ? greatest + start : least - start,
          direction.has_missing_first ? 0 : range + unit, low,
          std::numeric_limits<Key>::digits - __builtin_clzll((range + unit) | Key{1} << low)};
}

class Sorter {
 public:
  Sorter(GpuDevice& gpu, const Runs& runs, bool with_order)
      : gpu_(gpu),
        type_(runs.type),
        length_(runs.length * runs.count),
        with_order_(with_order),
        from_(runs.buffer),
        backlog_(gpu, DType::kFloat) {}

  Sorted sort_short_runs(Size run, Direction direction) {
    const Key widest = type_ == DType::kDouble ? ~Key{0} : ~std::uint32_t{0};
    const Order order = order_of(type_, direction, 1, widest, 1, true);
    const GpuDevice::Launcher launch = kernel("array/sort/sort_short_runs");
    step(launch, launch.group_size, run / kMostItems + 1, [&](Size first, const Sorted& to) {
      return with(Arguments().add(*from_, length_, first, static_cast<int>(run)), order)
          .add(*to.values, places(to));
    });
    return now_;
  }

  Sorted sort(Direction direction) {
    Size items = kMostItems;
    const GpuDevice::Launcher move = gpu_.prepare([&](Size group) {
      while (items > 1 && group * items * size_of(type_) + kDigitBytes > gpu_.limits().local_memory)
        items /= 2;
      return key_spec("array/sort/move_by_digit", group, type_,
                      define({{"ITEMS", items}, {"WITH_ORDER", with_order_ ? 1 : 0}}));
    });
    // All are asked for before the first value is read; see Device::foresee().
    const GpuDevice::Launcher count = key_kernel(gpu_, "array/sort/count_by_digit", type_);
    const GpuDevice::Launcher neighbours = kernel("array/sort/sort_neighbours");
    const Size tile = move.group_size * items;
    const Size tiles = ceil_div(length_, tile * gpu_.limits().compute_units * kChunksPerUnit);
    chunk_ = tile * std::min(tiles, kMostTilesOfChunk);
    const Order order = survey(direction);
    const int leading = static_cast<int>(round_up(bits_to_hold(length_) + kIdleBits, kDigitBits));
    if (order.high - order.low > leading + kDigitBits) {
      for (int shift = order.high - leading; shift < order.high; shift += kDigitBits)
        pass(count, move, order, shift);
      if (sort_neighbours(neighbours, order, order.high - leading)) return now_;
    }
    for (int shift = order.low; shift < order.high; shift += kDigitBits)
      pass(count, move, order, shift);
    return now_;
  }

 private:
  static Arguments& with(Arguments& arguments, const Order& order) {
    return arguments.add(order.is_descending, order.origin, order.missing_key);
  }

  // A kernel takes some buffer also where it has no places to read or write.
  [[nodiscard]] const Buffer& places(const Sorted& sorted) const {
    return sorted.order ? *sorted.order : *from_;
  }

  GpuDevice::Launcher kernel(const char* path) {
    return key_kernel(gpu_, path, type_, define({{"WITH_ORDER", with_order_ ? 1 : 0}}));
  }

  // Moves the values into new buffers, with `each` of them to a group.
  template <class From>
  void step(const GpuDevice::Launcher& launch, Size each, Size effort, const From& from) {
    const Size place_bytes = with_order_ ? size_of(DType::kInteger) : 0;
    Sorted to = std::exchange(spare_, {});
    if (!to.values) to.values = gpu_.pool().allocate(length_ * size_of(type_));
    if (!to.order && with_order_) to.order = gpu_.pool().allocate(length_ * place_bytes);
    backlog_.add(kWorkOfKey * static_cast<double>(length_));
    launch_groups(gpu_, launch, ceil_div(length_, each), each * effort,
                  2 * length_ * (size_of(type_) + place_bytes),
                  [&](Size first) { return from(first, to); });
    spare_ = std::exchange(now_, to);
    from_ = now_.values.get();
  }

  Order survey(Direction direction) {
    const Size chunks = ceil_div(length_, chunk_);
    std::vector<Key> found(4 * chunks);
    const Array partials = allocate_array(gpu_, DType::kIndex, 4 * chunks);
    launch_groups(gpu_, key_kernel(gpu_, "array/sort/survey_keys", type_), chunks, chunk_,
                  length_ * size_of(type_), [&](Size first) {
                    return Arguments().add(*from_, length_, chunk_, first, *partials.buffer);
                  });
    gpu_.download(found.data(), partials.type, *partials.buffer, partials.type, 0, partials.length);
    for (std::size_t at = 4; at < found.size(); at += 4) {
      found[0] = std::min(found[0], found[at]);
      found[1] = std::max(found[1], found[at + 1]);
      found[2] |= found[at + 2];
      found[3] |= found[at + 3];
    }
    if (found[2] == 0) return order_of(type_, direction, 1, 1, 1, true);
    return order_of(type_, direction, found[0], found[1], found[2], found[3] != 0);
  }

  void pass(const GpuDevice::Launcher& count, const GpuDevice::Launcher& move, const Order& order,
            int shift) {
    const Size chunks = ceil_div(length_, chunk_);
    const Array counts = allocate_array(gpu_, DType::kInteger, chunks * kDigits);
    const Array ends = allocate_array(gpu_, DType::kInteger, counts.length);
    const auto leading = [&](Size first) {
      return with(Arguments().add(*from_, length_, chunk_, first, shift), order);
    };
    launch_groups(gpu_, count, chunks, chunk_, length_ * size_of(type_),
                  [&](Size first) { return leading(first).add(*counts.buffer); });
    gpu_.arrays().scan(counts.expression(), Fold::kSum, *ends.buffer);
    step(move, chunk_, 1, [&](Size first, const Sorted& to) {
      return leading(first).add(*ends.buffer, *to.values, places(now_), places(to),
                                now_.values ? 0 : 1);
    });
  }

  bool sort_neighbours(const GpuDevice::Launcher& launch, const Order& order, int shift) {
    const Array flag = copy(gpu_, scalar(0, DType::kInteger));
    step(launch, launch.group_size * kNeighbourItems, 1, [&](Size first, const Sorted& to) {
      return with(Arguments().add(*from_, length_, first, shift), order)
          .add(*to.values, places(now_), places(to), *flag.buffer);
    });
    std::int32_t is_unfinished = 0;
    gpu_.download(&is_unfinished, flag.type, *flag.buffer, flag.type, 0, 1);
    return is_unfinished == 0;
  }

  GpuDevice& gpu_;
  DType type_;
  Size length_;
  bool with_order_;
  // The caller's values before the first step, and then those of `now_`.
  const Buffer* from_;
  Backlog backlog_;
  Size chunk_ = 0;
  Sorted now_;
  Sorted spare_;
};

}  // namespace

Sorted GpuArrays::sort(const Runs& runs, Direction direction, bool with_order) {
  Sorter sorter(gpu_, runs, with_order);
  if (runs.length <= kLongestShortRun) return sorter.sort_short_runs(runs.length, direction);
  return runs.count == 1 ? sorter.sort(direction) : Sorted{};
}

}  // namespace gpubase::gpu
