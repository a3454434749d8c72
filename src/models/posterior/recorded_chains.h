#pragma once

#include "inference/chains.h"
#include "recording/recorded_function.h"

namespace gpubase {

// Chains on the device of a user's function, which must outlast them. Null if the host's chains are
// better, or the device has no room.
std::unique_ptr<Chains> recorded_chains(recording::RecordedFunction& function,
                                        const team::Sampling& sampling,
                                        const SamplerOutput& output);

}  // namespace gpubase
