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
  // The start is near the maximum, and no free column is aliased. That saves the first pass.
  bool is_near = false;
  // Valid coefficients, towards which a first step that is not valid is halved. It may be empty.
  std::vector<double> refuge{};
};

struct Maximum {
  // 0 where aliased.
  std::vector<double> coefficients;
  // The free coefficients that are not aliased.
  std::vector<Size> estimated;
  // A row for each coefficient and a column for each estimated one. root * root' is the covariance.
  std::vector<double> root;
  // The root is of the information at the coefficients less this step, which was negligible.
  std::vector<double> last_step;
  // With a prior, these include twice its penalty. One for each point reached, the maximum last.
  std::vector<double> deviances;
  double pearson = 0;
  // The fall in deviance that the first point promised, which at a start is Rao's score statistic.
  double first_gain = 0;
  int iterations = 0;
  // Whether the first steps were taken in floats.
  bool is_mixed = false;
  bool converged = false;
  // Whether the last step was cut short by the valid range of the link or the mean.
  bool is_at_boundary = false;
  // The coefficients that grow without bound, if the data are separated.
  std::vector<Size> diverging;
};

// The maximum of the likelihood, or of the posterior, by Newton's method with step halving. It
// uses the expected information, so it is also Fisher scoring, or IRLS.
Maximum maximise(const ModelData& data, const NewtonSettings& settings);

}  // namespace gpubase
