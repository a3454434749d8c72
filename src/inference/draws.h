#pragma once

#include <vector>

namespace gpubase {

// The normal distribution with this mean and the covariance root * root', from which a sampler
// starts. NUTS also takes a root for only the first coordinates, and then the rest are
// independent, with these `scales` or else standard.
struct Approximation {
  std::vector<double> centre;
  std::vector<double> root;
  std::vector<double> scales;
};

// Arrays of draws by chains by dimensions, and of draws by chains by the sampler's records.
struct SamplerOutput {
  double* positions;
  double* records;
};

}  // namespace gpubase
