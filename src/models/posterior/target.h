#pragma once

#include <optional>
#include <vector>

#include "inference/bounds.h"
#include "models/groups/multilevel.h"
#include "models/posterior/posterior.h"

namespace gpubase {

// What a sampler draws from: a density of free numbers, and how its points become the draws.
class Target {
 public:
  // A density that has no bounds. It must outlast this.
  Target(LogDensity& density, Size size) : size_(size), free_(density, size, {}) {}
  Target(Posterior posterior, std::vector<Bound> bounds);
  // Its parts refer to each other.
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;

  // To a posterior. The arguments are those of Multilevel.
  void add_groups(const Sparse& design, std::vector<GroupTerm> terms, double auxiliary, int chains,
                  LevelAnchor* anchor, bool keeps_levels);

  LogDensity& density();
  [[nodiscard]] Size reported_size() const;
  // Leaves what is kept of a point, in which a parameter with a bound is still free.
  void report(Vector& point) const;
  // See Unbounded::restore().
  void restore(Size count, double* draws) const { free_.restore(count, draws); }

 private:
  Size size_;
  std::optional<Posterior> posterior_;
  Unbounded free_;
  std::optional<Multilevel> multilevel_;
  bool keeps_levels_ = true;
};

}  // namespace gpubase
