#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "inference/draws.h"
#include "inference/log_density.h"
#include "linalg/host_dense.h"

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
  // Turns a point into what is kept of it. It is called from several threads.
  std::function<void(Vector&)> report = [](Vector&) {};

  [[nodiscard]] Size iterations() const { return warmup + Size{draws} * thin; }
};

// What is recorded of each kept draw besides its position, under Stan's names.
constexpr std::array<const char*, 7> kNutsRecords = {"lp__",        "accept_stat__", "stepsize__",
                                                     "treedepth__", "n_leapfrog__",  "divergent__",
                                                     "energy__"};

// Samples `density` by NUTS. All chains that wait for a gradient get it from one call. The
// approximation gives the first metric and the starting points. It may be a poor one, as long as
// the density is positive at its centre. Returns the number of calls.
Size sample_nuts(LogDensity& density, const Approximation& normal, const NutsSettings& settings,
                 const SamplerOutput& output);

}  // namespace gpubase
