#pragma once

#include "runtime/host_block.h"

namespace gpubase {

// Both copy `count` elements from the block's `first` on, on all threads. `packed` is their start.
void pack(void* packed, DType type, const HostBlock& from, Size first, Size count);
void unpack(const HostBlock& to, Size first, Size count, const void* packed, DType type);

}  // namespace gpubase
