#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "inference/log_density.h"
#include "runtime/types.h"

namespace gpubase {

struct SamplerSettings {
  int chains;
  int warmup;
  int draws;
  double target_accept;
  int most_depth;
  std::uint32_t seed;
  // Called a few times a second with the iterations that all chains together have made.
  std::function<void(Size)> progress;
};

// What is recorded of each kept draw besides its position, under Stan's names.
constexpr std::array<const char*, 7> kSamplerRecords = {
    "lp__",         "accept_stat__", "stepsize__", "treedepth__",
    "n_leapfrog__", "divergent__",   "energy__"};

// Arrays of draws by chains by dimensions, and of draws by chains by kSamplerRecords.
struct SamplerOutput {
  double* positions;
  double* records;
};

// Samples `density` by NUTS. All chains that wait for a gradient get it from one call. The normal
// with mean `centre` and covariance root * root' gives the first metric and the starting points.
// Returns the number of calls.
Size sample_nuts(GradientPass& density, const std::vector<double>& centre,
                 const std::vector<double>& root, const SamplerSettings& settings,
                 const SamplerOutput& output);

}  // namespace gpubase
