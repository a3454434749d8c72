#pragma once

#include <array>
#include <cstdint>

#include "inference/draws.h"
#include "inference/log_density.h"

namespace gpubase {

struct IndependenceSettings {
  int chains;
  int draws;
  std::uint32_t seed;
  // Runs with one seed and different streams are independent.
  std::uint32_t stream;
};

// What is recorded of each draw besides its position, under Stan's names.
constexpr std::array<const char*, 2> kIndependenceRecords = {"lp__", "accept_stat__"};

// Samples `density` by Metropolis-Hastings with independent proposals (Tierney 1994). Most come
// from the approximation, and the rest from a Student t of the same shape. They do not depend on
// the chain, so one call of the density serves thousands. Returns the number of calls.
Size sample_independently(LogDensity& density, const Approximation& normal,
                          const IndependenceSettings& settings, const SamplerOutput& output);

}  // namespace gpubase
