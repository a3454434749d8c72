#include "models/posterior/target.h"

#include <stdexcept>
#include <utility>

namespace gpubase {

Target::Target(Posterior posterior, std::vector<Bound> bounds)
    : size_(posterior.size()),
      free_(posterior_.emplace(std::move(posterior)), size_, std::move(bounds)) {}

void Target::add_groups(const Sparse& design, std::vector<GroupTerm> terms, double auxiliary,
                        int chains, LevelAnchor* anchor, bool keeps_levels) {
  if (!posterior_) throw std::logic_error("Group terms need a regression.");
  multilevel_.emplace(*posterior_, free_, design, std::move(terms), auxiliary, chains, anchor);
  keeps_levels_ = keeps_levels;
}

LogDensity& Target::density() {
  if (multilevel_) return *multilevel_;
  return free_;
}

Size Target::reported_size() const {
  return multilevel_ ? multilevel_->reported_size(keeps_levels_) : size_;
}

void Target::report(Vector& point) const {
  if (!multilevel_) return;
  Vector reported(reported_size());
  multilevel_->report(point.data(), keeps_levels_, reported.data());
  point = std::move(reported);
}

}  // namespace gpubase
