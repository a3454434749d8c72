#include "models/posterior/target.h"

#include <stdexcept>
#include <utility>

namespace gpubase {

Target::Target(Posterior posterior, std::vector<Bound> bounds)
    : size_(posterior.size()),
      free_(posterior_.emplace(std::move(posterior)), size_, std::move(bounds)),
      is_mixed_(posterior_->has_anchor()) {}

void Target::add_groups(PosteriorGroups groups, int chains, LevelAnchor* anchor) {
  if (!posterior_) throw std::logic_error("Group terms need a regression.");
  multilevel_.emplace(*posterior_, free_, groups.design, groups.levels, chains, anchor);
  groups_.emplace(std::move(groups));
  is_mixed_ = anchor != nullptr;
}

LogDensity& Target::density() {
  if (multilevel_) return *multilevel_;
  return free_;
}

Size Target::reported_size() const {
  return multilevel_ && groups_ ? multilevel_->reported_size(groups_->keeps_levels) : size_;
}

Vector Target::report(Size chain, const Eigen::Map<const Vector>& point) {
  if (multilevel_ && groups_)
    return multilevel_->report(chain, point.data(), groups_->keeps_levels);
  return point;
}

std::unique_ptr<Chains> Target::chains(const team::Sampling& sampling,
                                       const SamplerOutput& output) {
  std::unique_ptr<Chains> resident;
  if (recorded_ != nullptr) resident = recorded_chains(*recorded_, sampling, output);
  if (posterior_ && !is_mixed_) {
    resident = regression_chains(*posterior_, groups_ ? &*groups_ : nullptr, sampling,
                                 reported_size(), output);
  }
  has_resident_chains_ = resident != nullptr;
  if (resident) return resident;
  const auto kept = [this](Size chain, const Eigen::Map<const Vector>& point) {
    return report(chain, point);
  };
  return host_chains(density(), kept, sampling, output);
}

}  // namespace gpubase
