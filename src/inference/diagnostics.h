#pragma once

#include <functional>
#include <vector>

#include "runtime/types.h"

namespace gpubase {

// As defined by Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021). NA where a variable is
// constant or the chains are too short.
struct Convergence {
  double rhat;
  double bulk_ess;
  double tail_ess;
};

// `values` is an array of draws by chains by variables.
std::vector<Convergence> diagnose(const double* values, Size draws, Size chains, Size variables,
                                  const std::function<double(double)>& normal_quantile);

}  // namespace gpubase
