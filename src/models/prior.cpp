#include "models/prior.h"

#include <cmath>
#include <numeric>

namespace gpubase {

double Prior::subject(Size j, const double* coefficients) const {
  return j == centred ? std::inner_product(centre.begin(), centre.end(), coefficients, 0.0)
                      : coefficients[j];
}

double Prior::precision(Size j, double subject) const {
  const double z = (subject - location[j]) / scale[j];
  const double tails = std::isinf(freedom[j]) ? 1 : (freedom[j] + 1) / (freedom[j] + z * z);
  return weight * tails / scale[j] / scale[j];
}

double Prior::add_gradient(const double* coefficients, double* gradient) const {
  double log_density = 0;
  for (Size j = 0; j < size(); ++j) {
    const double value = subject(j, coefficients);
    const double z = (value - location[j]) / scale[j];
    log_density -=
        std::isinf(freedom[j]) ? z * z / 2 : (freedom[j] + 1) / 2 * std::log1p(z * z / freedom[j]);
    const double slope = (location[j] - value) * precision(j, value);
    if (j == centred) {
      for (Size k = 0; k < size(); ++k) gradient[k] += slope * centre[k];
    } else {
      gradient[j] += slope;
    }
  }
  return weight * log_density;
}

}  // namespace gpubase
