#pragma once

#include <optional>
#include <vector>

#include "models/model_data.h"
#include "models/posterior/auxiliary.h"

namespace gpubase {

// In the logarithm of the auxiliary parameter.
struct AuxiliaryMode {
  double at;
  double deviation;
};

// The maximum of the log posterior plus `tilt` times that logarithm, with the coefficients held.
// Unless the start `is_near`, the search begins at the highest point of a wide grid around it.
std::optional<AuxiliaryMode> find_auxiliary_mode(const ModelData& data, const Auxiliary& auxiliary,
                                                 std::vector<double> coefficients, double tilt,
                                                 double start, bool is_near);

}  // namespace gpubase
