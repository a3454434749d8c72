#pragma once

#include "runtime/types.h"

namespace gpubase {

// What a device was measured to do. All are 0 until then.
struct Rates {
  // Multiply-adds a second in a large product. A device without doubles has 0 for them.
  double floats = 0;
  double doubles = 0;
  // Bytes a second that it reads from its own memory, and takes from the host's.
  double bandwidth = 0;
  double transfer = 0;
  // Seconds from a small kernel's start until the host has its result.
  double latency = 0;
  // Whether a library's large products of doubles are at least twice as fast on integer units.
  bool emulates_doubles = false;

  [[nodiscard]] double of(DType type) const { return type == DType::kDouble ? doubles : floats; }
  // Cards have doubles at a half of the rate of floats, or else at a sixteenth and less.
  [[nodiscard]] bool has_slow_doubles() const { return 6 * doubles < floats; }
};

}  // namespace gpubase
