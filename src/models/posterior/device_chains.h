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

// Chains that stay beside the rows, so that the host queues many steps and waits for none. Null if
// the host's chains are better, or the device has no room. `groups` may be null.
std::unique_ptr<Chains> device_chains(const Posterior& posterior, const PosteriorGroups* groups,
                                      const team::Sampling& sampling, Size reported_size,
                                      const SamplerOutput& output);

}  // namespace gpubase
