#include "exec/packing.h"

#include "array/ops.h"
#include "exec/host_memory.h"
#include "exec/pieces.h"

namespace gpubase {
namespace {

// One thread's share at a time.
constexpr Size kPiece = 32 * kKiB;
// Less than this is better left in the cache.
constexpr Size kLeastUncached = 1 * kMiB;
constexpr Size kLeastUncachedStretch = 2 * kKiB;

// Calls copy(address in the block, bytes into the packed elements, count, whether past the cache).
template <class Copy>
void in_stretches(const HostBlock& block, Size first, Size count, DType type, const Copy& copy) {
  const Size width = size_of(type);
  const bool is_large = type == block.type && count * width >= kLeastUncached;
  const auto copy_range = [&](Size start, Size length) {
    block.for_each_stretch(first + start, length, [&](std::byte* address, Size at, Size taken) {
      copy(address, (at - first) * width, taken,
           is_large && taken * width >= kLeastUncachedStretch);
    });
  };
  run_ranges(count, kPiece / width, copy_range, {kSurelyQuickBytes / kPiece});
}

}  // namespace

void pack(void* packed, DType type, const HostBlock& from, Size first, Size count) {
  in_stretches(from, first, count, type, [&](const void* in, Size at, Size length, bool uncached) {
    void* out = static_cast<std::byte*>(packed) + at;
    if (uncached) return copy_uncached(out, in, length * size_of(type));
    convert(out, type, in, from.type, length);
  });
}

void unpack(const HostBlock& to, Size first, Size count, const void* packed, DType type) {
  in_stretches(to, first, count, type, [&](void* out, Size at, Size length, bool uncached) {
    const void* in = static_cast<const std::byte*>(packed) + at;
    if (uncached) return copy_uncached(out, in, length * size_of(type));
    convert(out, to.type, in, type, length);
  });
}

}  // namespace gpubase
