#include "models/posterior/auxiliary_mode.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "inference/given_steps.h"

namespace gpubase {
namespace {

// The wide grid has so many steps of 1 on each side.
constexpr int kGridReach = 15;
// Of the differences, which are of the fourth order.
constexpr double kSpacing = 0.03;
constexpr double kLongestStep = 3;
constexpr int kMostSteps = 100;
// A step is taken on trust if it is below this, and below half a deviation.
constexpr double kLastStep = 0.02;

// The function of the logarithm. Each call reads the rows once at the most.
class Line {
 public:
  Line(const ModelData& data, const Auxiliary& auxiliary, std::vector<double> coefficients,
       double tilt)
      : data_(data), auxiliary_(auxiliary), coefficients_(std::move(coefficients)), tilt_(tilt) {
    if (data.family().shared_count == 0) unscaled_ = data.values(coefficients_).front();
  }

  // At the centre, and at `reach` points on each side.
  [[nodiscard]] std::vector<double> around(double centre, double spacing, int reach) const {
    std::vector<double> logs;
    for (int k = -reach; k <= reach; ++k) logs.push_back(centre + k * spacing);
    std::vector<double> values = passed_at(logs);
    for (std::size_t k = 0; k < logs.size(); ++k) {
      const AuxiliaryTerms terms = auxiliary_.terms_at(data_.family(), std::exp(logs[k]));
      // The 1 is for the Jacobian.
      const double value = terms.precision * values[k] + terms.rest + (1 + tilt_) * logs[k];
      values[k] = std::isfinite(value) ? value : -std::numeric_limits<double>::infinity();
    }
    return values;
  }

 private:
  [[nodiscard]] std::vector<double> passed_at(const std::vector<double>& logs) const {
    std::vector<double> numbers;
    if (unscaled_) {
      numbers.assign(logs.size(), *unscaled_);
      return numbers;
    }
    for (const double at : logs) {
      numbers.insert(numbers.end(), coefficients_.begin(), coefficients_.end());
      numbers.push_back(std::exp(at));
    }
    return data_.values(std::move(numbers));
  }

  const ModelData& data_;
  const Auxiliary& auxiliary_;
  std::vector<double> coefficients_;
  double tilt_;
  // What a pass gives, if the parameter only scales that.
  std::optional<double> unscaled_;
};

struct Parabola {
  double at;
  double value;
  double slope;
  // Minus the second derivative.
  double bend;
};

Parabola expand(const Line& line, double at) {
  const std::vector<double> f = line.around(at, kSpacing, 2);
  return {at, f[2], (8 * (f[3] - f[1]) - (f[4] - f[0])) / (12 * kSpacing),
          (16 * (2 * f[2] - f[1] - f[3]) - (2 * f[2] - f[0] - f[4])) / (12 * kSpacing * kSpacing)};
}

}  // namespace

std::optional<AuxiliaryMode> find_auxiliary_mode(const ModelData& data, const Auxiliary& auxiliary,
                                                 std::vector<double> coefficients, double tilt,
                                                 double start, bool is_near) {
  const Line line(data, auxiliary, std::move(coefficients), tilt);
  if (!is_near) {
    const std::vector<double> grid = line.around(start, 1, kGridReach);
    start +=
        static_cast<double>(std::max_element(grid.begin(), grid.end()) - grid.begin() - kGridReach);
  }
  Parabola tried = expand(line, start);
  Parabola here = tried;
  std::optional<AuxiliaryMode> mode;
  const auto rise_to = [&](const Vector& point) {
    tried = expand(line, point[0]);
    return tried.value - here.value;
  };
  const auto step_from = [&]() -> std::optional<Vector> {
    here = tried;
    if (!std::isfinite(here.slope + here.bend)) return std::nullopt;
    if (here.bend <= 0) return Vector::Constant(1, std::copysign(kLongestStep, here.slope));
    const double step = here.slope / here.bend;
    const double deviation = 1 / std::sqrt(here.bend);
    if (std::abs(step) > std::min(kLastStep, deviation / 2))
      return Vector::Constant(1, std::clamp(step, -kLongestStep, kLongestStep));
    mode = {here.at + step, deviation};
    return std::nullopt;
  };
  GivenSteps objective(Vector::Constant(1, start), rise_to, step_from);
  StepCount steps{kMostSteps};
  run_newton(objective, steps);
  return mode;
}

}  // namespace gpubase
