#pragma once

#include "inference/chains.h"
#include "linalg/sparse.h"
#include "models/groups/centring.h"
#include "models/posterior/posterior.h"

namespace gpubase {

struct PosteriorGroups {
  const Sparse& design;
  FrozenLevels levels;
  bool keeps_levels;
};

// Chains on the device of the rows. Null if the host's chains are better, or the device has no
// room. `groups` may be null.
std::unique_ptr<Chains> regression_chains(const Posterior& posterior, const PosteriorGroups* groups,
                                          const team::Sampling& sampling, Size reported_size,
                                          const SamplerOutput& output);

}  // namespace gpubase
