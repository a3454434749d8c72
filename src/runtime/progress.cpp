#include "runtime/progress.h"

#include <algorithm>
#include <utility>

namespace gpubase {
namespace {

constexpr double kBillion = 1e9;

Progress* outermost = nullptr;

}  // namespace

Progress::Progress(std::string label, Unit unit, double total)
    : label_(std::move(label)), unit_(unit), total_(total) {
  if (outermost == nullptr) outermost = this;
}

Progress::~Progress() {
  if (outermost == this) outermost = nullptr;
}

const Progress* Progress::current() { return outermost; }

void Progress::advance(Unit unit, double amount) {
  if (outermost == nullptr || outermost->unit_ != unit || outermost->total_ == 0) return;
  outermost->billionths_ += static_cast<std::int64_t>(amount / outermost->total_ * kBillion);
}

double Progress::fraction() const {
  return std::min(1.0, static_cast<double>(billionths_) / kBillion);
}

}  // namespace gpubase
