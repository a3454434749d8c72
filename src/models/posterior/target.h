#pragma once

#include <optional>
#include <vector>

#include "inference/bounds.h"
#include "models/groups/multilevel.h"
#include "models/posterior/recorded_chains.h"
#include "models/posterior/regression_chains.h"

namespace gpubase {

// What a sampler draws from: a density of free numbers, and how its points become the draws.
class Target {
 public:
  // A density that has no bounds. It must outlast this.
  Target(LogDensity& density, Size size)
      : size_(size),
        recorded_(dynamic_cast<recording::RecordedFunction*>(&density)),
        free_(density, size, {}) {}
  Target(Posterior posterior, std::vector<Bound> bounds);
  // Its parts refer to each other.
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  // To a posterior. The arguments are those of Multilevel.
  void add_groups(PosteriorGroups groups, int chains, LevelAnchor* anchor);

  LogDensity& density();
  [[nodiscard]] Size reported_size() const;
  // What is kept of a chain's point, in which a parameter with a bound is still free.
  [[nodiscard]] Vector report(Size chain, const Eigen::Map<const Vector>& point);
  // For NUTS: on the device where they gain, and else on the host.
  std::unique_ptr<Chains> chains(const team::Sampling& sampling, const SamplerOutput& output);
  [[nodiscard]] bool has_resident_chains() const { return has_resident_chains_; }
  // See Unbounded::restore().
  void restore(Size count, double* draws) const { free_.restore(count, draws); }

 private:
  Size size_;
  recording::RecordedFunction* recorded_ = nullptr;
  std::optional<Posterior> posterior_;
  Unbounded free_;
  std::optional<Multilevel> multilevel_;
  std::optional<PosteriorGroups> groups_;
  bool is_mixed_ = false;
  bool has_resident_chains_ = false;
};

}  // namespace gpubase
