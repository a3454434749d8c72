#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "inference/chains.h"

namespace gpubase {

struct NutsSettings {
  int chains;
  int warmup;
  int draws;
  double target_accept;
  int most_depth;
  bool is_dense;
  std::uint32_t seed;
  // Called a few times a second with the iterations that all chains together have made.
  std::function<void(Size)> progress;
  // Iterations for each draw that is kept.
  int thin = 1;
};

// What is recorded of each kept draw besides its position, under Stan's names.
constexpr std::array<const char*, 7> kNutsRecords = {"lp__",        "accept_stat__", "stepsize__",
                                                     "treedepth__", "n_leapfrog__",  "divergent__",
                                                     "energy__"};

using MakeChains = std::function<std::unique_ptr<Chains>(const team::Sampling&)>;

// The approximation gives the first metric and the starting points. It may be a poor one, as long
// as the density is positive at its centre. Returns the most gradients that a chain took.
Size sample_nuts(const MakeChains& make_chains, const Approximation& normal,
                 const NutsSettings& settings);

}  // namespace gpubase
