#include "runtime/garbage_allowance.h"

#include <algorithm>

namespace gpubase {
namespace {

// Each kind of collection should come after this many times its own length of other work.
constexpr double kWorkPerCollection = 16;
// Half the allowance brings up to four times the full collections.
constexpr double kAmpleWork = 8 * kWorkPerCollection;
// Once in so many quick collections, R also looks at the objects that have outlived only one.
constexpr int kQuickPerDeeper = 21;

}  // namespace

void GarbageAllowance::grow(Size garbage, Size most) {
  bytes_ = std::min(std::max(bytes_, 2 * garbage), most);
}

void GarbageAllowance::after_quick_collection(double start, double end, Size garbage, Size most) {
  const double worked = start - last_end_;
  if (worked > kAmpleWork * full_seconds_) bytes_ = 0;
  quick_seconds_ = end - start;
  grow(worked < kWorkPerCollection * quick_seconds_ ? garbage : 0, most);
  if (cycle_start_ == 0) cycle_start_ = start;
  last_end_ = end;
}

void GarbageAllowance::before_full_collection(double now, Size garbage, Size most) {
  if (now - cycle_start_ < kWorkPerCollection * full_seconds_) grow(garbage, most);
}

int GarbageAllowance::further_quick_collections() const {
  return kQuickPerDeeper * quick_seconds_ < full_seconds_ ? kQuickPerDeeper : 0;
}

void GarbageAllowance::after_full_collection(double start, double end) {
  full_seconds_ = end - start;
  if (start - cycle_start_ > kAmpleWork * full_seconds_) bytes_ /= 2;
  cycle_start_ = 0;
  last_end_ = end;
}

}  // namespace gpubase
