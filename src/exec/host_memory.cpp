#include "exec/host_memory.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "exec/pieces.h"

#ifdef _WIN32
#define NOMINMAX 1
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif
#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace gpubase {
namespace {

constexpr Size kPage = 4 * kKiB;
constexpr Size kHugePage = 2 * kMiB;

Size bytes_to_boundary(const void* address, Size alignment) {
  const auto at = static_cast<Size>(reinterpret_cast<std::uintptr_t>(address));
  return round_up(at, alignment) - at;
}

}  // namespace

Size physical_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) != 0 ? static_cast<Size>(status.ullTotalPhys) : 0;
#else
  return std::max<Size>(0, static_cast<Size>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE));
#endif
}

void prepare_pages(void* data, Size bytes) {
  if (bytes < 2 * kHugePage) return;
  const Size skipped = bytes_to_boundary(data, kHugePage);
  std::byte* start = static_cast<std::byte*>(data) + skipped;
  const Size length = bytes - skipped;
#ifdef MADV_HUGEPAGE
  madvise(start, length / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  const auto touch = [&](Size first, Size count) {
    volatile std::byte* piece = start + first;
    for (Size at = 0; at < count; at += kPage) piece[at] = std::byte{0};
  };
  run_ranges(length, kHugePage, touch, {kSurelyQuickBytes / kHugePage});
}

void copy_uncached(void* to, const void* from, Size bytes) {
  auto* out = static_cast<std::byte*>(to);
  const auto* in = static_cast<const std::byte*>(from);
  Size at = 0;
#ifdef __SSE2__
  constexpr Size kLine = 64;
  constexpr Size kVector = sizeof(__m128i);
  at = std::min(bytes, bytes_to_boundary(out, kLine));
  std::memcpy(out, in, at);
  for (; at + kLine <= bytes; at += kLine) {
    const auto* source = reinterpret_cast<const __m128i*>(in + at);
    auto* target = reinterpret_cast<__m128i*>(out + at);
#pragma GCC unroll 4
    for (Size i = 0; i < kLine / kVector; ++i) {
      _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
    }
  }
  _mm_sfence();
#endif
  std::memcpy(out + at, in + at, bytes - at);
}

}  // namespace gpubase
