// A stable radix sort from the most significant digit. Each step takes its digit from the range of
// the keys at hand, so that skewed values need few steps, and the later ones work in the cache.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/keys.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

using Key = std::uint64_t;

constexpr Size kMostInserted = 24;
constexpr int kWidestDigit = 11;
constexpr Size kMostDigits = Size{1} << kWidestDigit;
// What one thread sorts by itself, or takes of a step that all of them share.
constexpr Size kTaskItems = 32 * kKiB;
constexpr Size kMostTasks = 1024;
// Buckets differ too much in size for one's time to tell the next's, so a piece is a fixed number.
constexpr Size kBucketsOfPiece = 256;

using Counts = std::array<std::int32_t, kMostDigits>;

template <class Value>
struct Placed {
  Value value;
  std::int32_t place;
};

template <class Value>
Value value_of(Value item) {
  return item;
}
template <class Value>
Value value_of(const Placed<Value>& item) {
  return item.value;
}

template <class Item>
void copy_on_threads(const Item* from, Size count, Item* to) {
  if (from == to) return;
  run_ranges(count, kTaskItems,
             [&](Size first, Size size) { std::copy_n(from + first, size, to + first); });
}

struct Range {
  Key least = ~Key{0};
  Key greatest = 0;

  void add(Key key) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }

  // The shift that leaves no more digits than about `count`.
  [[nodiscard]] int shift_for(Size count) const {
    const int bits = std::clamp(bits_to_hold(count), 1, kWidestDigit);
    return std::max(std::numeric_limits<Key>::digits - __builtin_clzll(greatest - least) - bits, 0);
  }
};

template <class Item>
class Sorter {
 public:
  explicit Sorter(Direction direction)
      : flip_(direction.is_descending ? ~kTopBit : kTopBit),
        missing_(direction.has_missing_first ? 0 : ~Key{0}) {}

  // Sorts what is at `from`, and leaves it at `result`, which is either that or `spare`.
  void sort(Item* from, Item* spare, Size count, Item* result) const {
    if (count <= kMostInserted) return insert(from, count, result);
    const Range range = range_of(from, count);
    if (range.least == range.greatest) return insert(from, count, result);
    const int shift = range.shift_for(count);
    const auto digits = static_cast<Size>((range.greatest - range.least) >> shift) + 1;
    Counts places;
    std::fill_n(places.begin(), digits, 0);
    count_digits(from, count, range.least, shift, places);
    std::int32_t longest = 0;
    for (Size digit = 0, place = 0; digit < digits; ++digit) {
      longest = std::max(longest, places[digit]);
      place += std::exchange(places[digit], static_cast<std::int32_t>(place));
    }
    move(from, count, range.least, shift, places, spare);
    // One insertion sort then serves all the short buckets together.
    for (Size digit = 0, first = 0; longest > kMostInserted && shift > 0 && digit < digits;
         first = places[digit++]) {
      const Size size = places[digit] - first;
      if (size > kMostInserted) sort(spare + first, from + first, size, spare + first);
    }
    insert(spare, count, result);
  }

  void sort_on_threads(Item* from, Item* spare, Size count, Item* result) const {
    const Size each = std::max(kTaskItems, ceil_div(count, kMostTasks));
    std::vector<Range> ranges(ceil_div(count, each));
    run_ranges(count, each,
               [&](Size first, Size size) { ranges[first / each] = range_of(from + first, size); });
    Range range;
    for (const Range& part : ranges) {
      range.add(part.least);
      range.add(part.greatest);
    }
    if (range.least == range.greatest) return copy_on_threads(from, count, result);
    const int shift = range.shift_for(count / kBucketItems);
    const auto digits = static_cast<Size>((range.greatest - range.least) >> shift) + 1;
    std::vector<Counts> places(ranges.size());
    run_ranges(count, each, [&](Size first, Size size) {
      count_digits(from + first, size, range.least, shift, places[first / each]);
    });
    for (Size digit = 0, place = 0; digit < digits; ++digit) {
      for (Counts& own : places)
        place += std::exchange(own[digit], static_cast<std::int32_t>(place));
    }
    run_ranges(count, each, [&](Size first, Size size) {
      move(from + first, size, range.least, shift, places[first / each], spare);
    });
    if (shift == 0) return copy_on_threads(spare, count, result);

    const Counts& ends = places.back();
    const auto sort_bucket = [&](Size digit, bool is_shared) {
      const Size first = digit > 0 ? ends[digit - 1] : 0;
      const Size size = ends[digit] - first;
      if (is_shared != (size > 4 * kTaskItems)) return;
      if (is_shared) return sort_on_threads(spare + first, from + first, size, result + first);
      sort(spare + first, from + first, size, result + first);
    };
    run_tasks(digits, [&](Size digit) { sort_bucket(digit, false); },
              {kBucketsOfPiece, 1, kBucketsOfPiece});
    for (Size digit = 0; digit < digits; ++digit) sort_bucket(digit, true);
    pause_between_pieces(nullptr);
  }

 private:
  static constexpr Key kTopBit = Key{1} << 63;
  // Fewer buckets are quicker to fill, and this many items still sort in one step.
  static constexpr Size kBucketItems = 64;

  [[nodiscard]] Key key(const Item& item) const {
    const auto value = value_of(item);
    return is_missing(value) ? missing_ : static_cast<Key>(key_of(value)) ^ flip_;
  }

  [[nodiscard]] Range range_of(const Item* items, Size count) const {
    Range range;
    for (Size i = 0; i < count; ++i) range.add(key(items[i]));
    return range;
  }

  void count_digits(const Item* items, Size count, Key least, int shift, Counts& counts) const {
    for (Size i = 0; i < count; ++i) ++counts[(key(items[i]) - least) >> shift];
  }

  void move(const Item* from, Size count, Key least, int shift, Counts& places, Item* to) const {
    for (Size i = 0; i < count; ++i) to[places[(key(from[i]) - least) >> shift]++] = from[i];
  }

  void insert(const Item* from, Size count, Item* to) const {
    Key greatest = 0;
    for (Size i = 0; i < count; ++i) {
      const Item item = from[i];
      const Key own = key(item);
      Size place = i;
      if (own < greatest) {
        do {
          to[place] = to[place - 1];
          --place;
        } while (place > 0 && own < key(to[place - 1]));
      }
      to[place] = item;
      greatest = std::max(greatest, own);
    }
  }

  Key flip_;
  Key missing_;
};

template <class Item>
void sort_items(const Runs& runs, Direction direction, MemoryPool& pool, Item* items) {
  const Size length = runs.length;
  const SharedBuffer memory = pool.allocate(length * runs.count * Size{sizeof(Item)});
  auto* spare = static_cast<Item*>(memory->handle);
  const Sorter<Item> sorter(direction);
  if (length > (runs.count > 1 ? 4 : 1) * kTaskItems) {
    for (Size at = 0; at < length * runs.count; at += length)
      sorter.sort_on_threads(items + at, spare + at, length, items + at);
    return;
  }
  run_ranges(length * runs.count, round_up(kTaskItems, length), [&](Size first, Size count) {
    for (Size at = first; at < first + count; at += length)
      sorter.sort(items + at, spare + at, length, items + at);
  });
}

template <class Value>
void sort_with(const Runs& runs, Direction direction, MemoryPool& pool, Value* values,
               std::int32_t* order) {
  const auto* from = static_cast<const Value*>(runs.buffer->handle);
  const Size length = runs.length * runs.count;
  if (order == nullptr) {
    copy_on_threads(from, length, values);
    return sort_items(runs, direction, pool, values);
  }
  const SharedBuffer memory = pool.allocate(length * Size{sizeof(Placed<Value>)});
  auto* items = static_cast<Placed<Value>*>(memory->handle);
  run_ranges(length, kTaskItems, [&](Size first, Size count) {
    auto place = static_cast<std::int32_t>(first % runs.length);
    for (Size i = first; i < first + count; ++i) {
      items[i] = {from[i], ++place};
      if (place == runs.length) place = 0;
    }
  });
  sort_items(runs, direction, pool, items);
  run_ranges(length, kTaskItems, [&](Size first, Size count) {
    for (Size i = first; i < first + count; ++i) {
      values[i] = items[i].value;
      order[i] = items[i].place;
    }
  });
}

}  // namespace

void sort(const Runs& runs, Direction direction, MemoryPool& pool, void* values,
          std::int32_t* order) {
  with_key_type(runs.type, [&](auto zero) {
    sort_with(runs, direction, pool, static_cast<decltype(zero)*>(values), order);
  });
}

}  // namespace gpubase::cpu
