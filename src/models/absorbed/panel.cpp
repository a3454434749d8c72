#include "models/absorbed/panel.h"

#include <utility>

namespace gpubase {

Panel::Panel(Size rows, std::vector<Factor> factors) : rows_(rows), factors_(std::move(factors)) {
  for (auto factor = factors_.begin() + 1; factor != factors_.end(); ++factor)
    factor->first = std::exchange(rest_levels_, rest_levels_ + factor->levels);
}

const std::vector<Buckets>& Panel::buckets(Size count) {
  for (auto k = static_cast<Size>(buckets_.size()); k < count; ++k)
    buckets_.push_back(bucket_by(factors_[k].codes, rows_, factors_[k].levels));
  return buckets_;
}

}  // namespace gpubase
