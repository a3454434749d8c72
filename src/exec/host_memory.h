#pragma once

#include "runtime/types.h"

namespace gpubase {

// Any machine maps or copies this much in a fraction of a second.
constexpr Size kSurelyQuickBytes = 256 * kMiB;

// The size of the machine's memory, or 0 if the system does not say.
Size physical_memory();

// Maps the pages of a fresh allocation from all threads, as huge pages where the system has them.
// One thread that faults them in as it writes manages about 1.4 GB/s. The contents are lost.
void prepare_pages(void* data, Size bytes);

// Copies past the caches, for data that the processor will not read next.
void copy_uncached(void* to, const void* from, Size bytes);

}  // namespace gpubase
