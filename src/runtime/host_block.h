#pragma once

#include <algorithm>
#include <cstddef>

#include "runtime/types.h"

namespace gpubase {

// Elements in the host's memory: runs of one length whose starts are `stride` apart, as in a block
// of a matrix. On a device they are packed.
struct HostBlock {
  std::byte* data;
  DType type;
  Size run;
  Size stride;
  Size length;

  static HostBlock of_vector(const void* data, DType type, Size length) {
    return {static_cast<std::byte*>(const_cast<void*>(data)), type, length, length, length};
  }

  // Calls use(address, position, count) for each unbroken stretch of elements [first, first +
  // count).
  template <class Use>
  void for_each_stretch(Size first, Size count, const Use& use) const {
    for (Size at = first; at < first + count;) {
      const Size taken = std::min(run - at % run, first + count - at);
      use(data + (at / run * stride + at % run) * size_of(type), at, taken);
      at += taken;
    }
  }
};

}  // namespace gpubase
