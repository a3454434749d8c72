#pragma once

#include <optional>
#include <vector>

#include "models/model_data.h"
#include "models/prior.h"

namespace gpubase {

struct NewtonSettings {
  // NaN for each coefficient that is free, and its value for each that is not.
  std::vector<double> fixed;
  // Empty to start from the response, as glm() does.
  std::vector<double> start;
  double epsilon;
  int most_iterations;
  std::optional<Prior> prior;
};

struct Maximum {
  // 0 where aliased.
  std::vector<double> coefficients;
  // The free coefficients that are not aliased.
  std::vector<Size> estimated;
  // A row for each coefficient and a column for each estimated one. root * root' is the covariance.
  std::vector<double> root;
  // With a prior, these include twice its penalty. One for each point reached, the maximum last.
  std::vector<double> deviances;
  int iterations = 0;
  bool converged = false;
  // The coefficients that grow without bound, if the data are separated.
  std::vector<Size> diverging;
};

// The maximum of the likelihood, or of the posterior, by Newton's method with step halving.
Maximum maximise(const ModelData& data, const NewtonSettings& settings);

}  // namespace gpubase
