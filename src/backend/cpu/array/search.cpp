#include <array>
#include <atomic>
#include <vector>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/interpreter.h"
#include "backend/cpu/array/keys.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

// A block's searches take each step together, so that their misses of the cache overlap.
template <class Value, class Precedes>
void search_block(const Value* values, Size count, const Runs& sorted, const Precedes& precedes,
                  std::int32_t* result) {
  const auto* table = static_cast<const Value*>(sorted.buffer->handle);
  std::fill_n(result, count, 0);
  for (auto left = static_cast<std::int32_t>(sorted.length); left > 0;) {
    const std::int32_t step = std::max(left / 2, 1);
    for (Size i = 0; i < count; ++i)
      result[i] +=
          step * static_cast<std::int32_t>(precedes(table[result[i] + step - 1], values[i]));
    left -= step;
  }
  for (Size i = 0; i < count; ++i) result[i] = is_missing(values[i]) ? kIntegerNa : result[i];
}

constexpr std::int32_t kEmpty = std::numeric_limits<std::int32_t>::max();
// So many slots are on their way from memory at once.
constexpr Size kAhead = 64;

// NA and NaN each match only themselves.
template <class Value>
std::uint64_t identity(Value x) {
  constexpr std::uint64_t kMissing = std::uint64_t{1} << 63;
  return is_missing(x) ? kMissing + (is_na(x) ? 1 : 0) : static_cast<std::uint64_t>(key_of(x));
}

// Fibonacci hashing, into a power of two of slots.
Size first_slot(std::uint64_t id, Size slots) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return static_cast<Size>((id ^ id >> 32) * kGoldenRatio >> __builtin_clzll(slots - 1));
}

// On one thread, in a table that grows, since the distinct values are often few.
template <class Value>
Size keep_distinct(const Value* values, Size length, Value* kept) {
  std::vector<std::int32_t> slots;
  std::int32_t count = 0;
  // Where the value is, or the empty slot where it would be.
  const auto slot_of = [&](Value x) -> std::int32_t& {
    const auto size = static_cast<Size>(slots.size());
    const std::uint64_t id = identity(x);
    Size slot = first_slot(id, size);
    while (slots[slot] != kEmpty && identity(kept[slots[slot]]) != id)
      slot = (slot + 1) & (size - 1);
    return slots[slot];
  };
  for (Size first = 0; first < length; first += kAhead) {
    if (first % (32 * kTile) == 0 && first > 0) pause_between_pieces(nullptr);
    if (4 * (count + kAhead) > static_cast<Size>(slots.size())) {
      // The table is made for the share of new values so far, up to a step of 32 times.
      const Size expected = std::min(count * length / std::max<Size>(first, 1), 32 * Size{count});
      slots.assign(floor_power_of_two(8 * (std::max<Size>(expected, kBlock) + kAhead)), kEmpty);
      for (std::int32_t k = 0; k < count; ++k) {
        if (k % (32 * kTile) == 0) pause_between_pieces(nullptr);
        slot_of(kept[k]) = k;
      }
    }
    const auto size = static_cast<Size>(slots.size());
    const Size end = std::min(first + kAhead, length);
    for (Size i = first; size > kTile && i < end; ++i)
      __builtin_prefetch(&slots[first_slot(identity(values[i]), size)]);
    for (Size i = first; i < end; ++i) {
      std::int32_t& slot = slot_of(values[i]);
      if (slot != kEmpty) continue;
      slot = count;
      kept[count++] = values[i];
    }
  }
  return count;
}

// Open addressing. A slot ends with the first place of its value, whichever thread came first.
template <class Value>
class HashTable {
 public:
  HashTable(const Runs& table, MemoryPool& pool)
      : table_(static_cast<const Value*>(table.buffer->handle)),
        size_(floor_power_of_two(4 * table.length - 1) * (table.length < kTile ? 4 : 1)),
        memory_(pool.allocate(size_ * Size{sizeof(Slot)})),
        slots_(static_cast<Slot*>(memory_->handle)) {
    run_ranges(size_, kTile, [&](Size first, Size count) {
      for (Size i = first; i < first + count; ++i) new (slots_ + i) Slot(kEmpty);
    });
    for_each(table, [&](Size i, std::uint64_t id, Size slot) {
      enter(static_cast<std::int32_t>(i), id, slot);
    });
  }

  void look_up(const Runs& values, std::int32_t* result) const {
    for_each(values, [&](Size i, std::uint64_t id, Size slot) {
      std::int32_t there = slots_[slot].load(std::memory_order_relaxed);
      while (there != kEmpty && identity(table_[there]) != id) {
        slot = (slot + 1) & (size_ - 1);
        there = slots_[slot].load(std::memory_order_relaxed);
      }
      result[i] = there == kEmpty ? kIntegerNa : there + 1;
    });
  }

 private:
  using Slot = std::atomic<std::int32_t>;

  // Calls use(place, identity, slot), with the slots of a block on their way from memory.
  template <class Use>
  void for_each(const Runs& runs, const Use& use) const {
    const auto* values = static_cast<const Value*>(runs.buffer->handle);
    run_ranges(runs.length, kTile, [&](Size first, Size count) {
      std::array<std::uint64_t, kAhead> ids;
      std::array<Size, kAhead> slots;
      for (Size at = first; at < first + count; at += kAhead) {
        const Size some = std::min(kAhead, first + count - at);
        for (Size k = 0; k < some; ++k) {
          ids[k] = identity(values[at + k]);
          slots[k] = first_slot(ids[k], size_);
          __builtin_prefetch(slots_ + slots[k]);
        }
        for (Size k = 0; size_ > 8 * kTile && k < some; ++k) {
          const std::int32_t there = slots_[slots[k]].load(std::memory_order_relaxed);
          __builtin_prefetch(table_ + (there == kEmpty ? 0 : there));
        }
        for (Size k = 0; k < some; ++k) use(at + k, ids[k], slots[k]);
      }
    });
  }

  void enter(std::int32_t place, std::uint64_t id, Size slot) {
    for (;; slot = (slot + 1) & (size_ - 1)) {
      std::int32_t there = slots_[slot].load(std::memory_order_relaxed);
      while (there == kEmpty || identity(table_[there]) == id) {
        if (there < place ||
            slots_[slot].compare_exchange_weak(there, place, std::memory_order_relaxed))
          return;
      }
    }
  }

  const Value* table_;
  Size size_;
  SharedBuffer memory_;
  Slot* slots_;
};

}  // namespace

void search(const Expr& values, const Runs& sorted, bool counts_equal, std::int32_t* result) {
  const Pass pass(values);
  with_key_type(sorted.type, [&](auto zero) {
    const auto search_some = [&](const void* block, Size at, Size size) {
      const auto* some = static_cast<const decltype(zero)*>(block);
      if (counts_equal) return search_block(some, size, sorted, std::less_equal<>(), result + at);
      search_block(some, size, sorted, std::less<>(), result + at);
    };
    run_ranges(values->length, kTile, [&](Size first, Size count) {
      Interpreter(pass).for_each_block(first, count, search_some);
    });
  });
  pass.finish();
}

void match(const Runs& values, const Runs& table, MemoryPool& pool, std::int32_t* result) {
  with_key_type(table.type,
                [&](auto zero) { HashTable<decltype(zero)>(table, pool).look_up(values, result); });
}

Size unique(const Runs& values, void* result) {
  Size count = 0;
  with_key_type(values.type, [&](auto zero) {
    using Value = decltype(zero);
    count = keep_distinct(static_cast<const Value*>(values.buffer->handle), values.length,
                          static_cast<Value*>(result));
  });
  return count;
}

}  // namespace gpubase::cpu
