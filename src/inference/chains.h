#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "inference/draws.h"
#include "inference/log_density.h"
#include "linalg/host_dense.h"

namespace gpubase::team {

using i64 = Size;
#include "../inst/kernels/inference/chain_state.cl"

}  // namespace gpubase::team

namespace gpubase {

// The memory of all the chains of NUTS, and what moves them: the host, or a device.
class Chains {
 public:
  virtual ~Chains() = default;

  // Takes some steps of the chains that neither wait nor are done.
  virtual void advance(std::vector<team::ChainState>& states) = 0;
  // From the number `first` on in a chain's memory.
  [[nodiscard]] virtual Vector read(Size chain, Size first, Size count) = 0;
  virtual void write(Size chain, Size first, const Vector& values) = 0;
  // After it, the output has the draws.
  virtual void finish() {}
};

// Turns a point into what is kept of it. It is called from several threads, for different chains.
using Report = std::function<Vector(Size chain, const Eigen::Map<const Vector>& point)>;

// All chains that wait for a gradient get it from one call.
std::unique_ptr<Chains> host_chains(LogDensity& density, Report report,
                                    const team::Sampling& sampling, const SamplerOutput& output);

// See inst/kernels/inference/chain.cl.
void restart_step(team::StepSize& step);

}  // namespace gpubase
