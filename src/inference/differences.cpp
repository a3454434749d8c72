#include "inference/differences.h"

#include <algorithm>
#include <cmath>

#include "runtime/host.h"
#include "runtime/random.h"

namespace gpubase {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// The second difference should be about this share of the value. For a log-likelihood that makes a
// step of a few thousandths of a standard error, which suits first and second derivatives alike.
constexpr double kWantedBend = 1e-8;
constexpr double kBendSlack = 100;
// Steps are first, and at most, these shares of a parameter's size.
constexpr double kFirstDifference = 1e-4;
constexpr double kLongestStep = 1e-2;
constexpr int kMostTrials = 12;
constexpr int kCheckedDirections = 2;
// As a share of the slope over a standard error.
constexpr double kSlopeTolerance = 1e-3;

// A parabola through three points of a line, at the middle or the first of them.
struct Parabola {
  double slope = kNan;
  double curvature = kNan;
  // Its sign is the side of a parabola that is not central.
  double step = 0;
  bool is_central = true;
  double forward = kNan;
  double backward = kNan;
};

using Line = std::function<double(double)>;

Parabola parabola_with(const Line& line, double value, double step) {
  const double ahead = line(step);
  const double behind = line(-step);
  if (std::isfinite(ahead + behind)) {
    return {(ahead - behind) / (2 * step),
            (ahead + behind - 2 * value) / (step * step),
            step,
            true,
            ahead,
            behind};
  }
  if (!std::isfinite(ahead) && !std::isfinite(behind)) return {};
  const double near = std::isfinite(ahead) ? ahead : behind;
  const double side = std::isfinite(ahead) ? step : -step;
  const double far = line(2 * side);
  return {(4 * near - 3 * value - far) / (2 * side),
          (far - 2 * near + value) / (step * step),
          side,
          false,
          near,
          far};
}

Parabola fit_parabola(const Line& line, double value, double step, double longest) {
  const double wanted = kWantedBend * std::max(std::abs(value), 1e-4);
  Parabola found;
  for (int trial = 0; trial < kMostTrials; ++trial) {
    found = parabola_with(line, value, step);
    const double share = std::abs(found.curvature) * step * step / wanted;
    if (share <= kBendSlack && (share >= 1 / kBendSlack || step >= longest)) break;
    const double factor = std::isfinite(share) ? 1 / std::sqrt(share) : 0;
    step = std::min(longest, step * std::clamp(factor, 1 / kBendSlack, kBendSlack));
    // A step that has grown into a wall stops growing.
    if (factor < 1) longest = std::min(longest, step * std::sqrt(kBendSlack));
  }
  return found;
}

Parabola along_axis(const ValueAt& value_at, const Box& box, Vector point, double value, Size j,
                    double& step) {
  if (box.least[j] == box.greatest[j]) return {0, 0};
  const double centre = point[j];
  const Line line = [&](double move) {
    point[j] = centre + move;
    return point[j] >= box.least[j] && point[j] <= box.greatest[j] ? value_at(point) : kNan;
  };
  const double size = std::max(std::abs(centre), 1.0);
  const double first = kFirstDifference * (centre != 0 ? std::abs(centre) : 1);
  const Parabola found = fit_parabola(line, value, step > 0 ? step : first, kLongestStep * size);
  step = std::abs(found.step);
  return found;
}

}  // namespace

void Differenced::values(Size count, const double* points, double* results) {
  for (Size k = 0; k < count; ++k) {
    host().poll_interrupt();
    results[k] = value_at_(Eigen::Map<const Vector>(points + k * size(), size()));
  }
}

void Differenced::gradients(int count, const double* points, double* results) {
  for (int k = 0; k < count; ++k, points += size(), results += size() + 1) {
    const Vector point = Eigen::Map<const Vector>(points, size());
    const double value = results[size()] = value_at_(point);
    for (Size j = 0; j < size(); ++j) {
      results[j] = std::isfinite(value)
                       ? along_axis(value_at_, box_, point, value, j, steps_[j]).slope
                       : kNan;
    }
  }
}

Matrix Differenced::hessian(const Vector& point) {
  const double value = value_at_(point);
  Matrix hessian = Matrix::Zero(size(), size());
  std::vector<Parabola> axes;
  for (Size j = 0; j < size(); ++j) {
    const Parabola& a = axes.emplace_back(along_axis(value_at_, box_, point, value, j, steps_[j]));
    hessian(j, j) = a.curvature;
    for (Size i = 0; i < j; ++i) {
      const Parabola& b = axes[i];
      if (a.step == 0 || b.step == 0) continue;
      const auto twist = [&](double side, double of_a, double of_b) {
        Vector moved = point;
        moved[j] += side * a.step;
        moved[i] += side * b.step;
        return (value_at_(moved) - of_a - of_b + value) / (a.step * b.step);
      };
      const double ahead = twist(1, a.forward, b.forward);
      const double behind = a.is_central && b.is_central ? twist(-1, a.backward, b.backward) : kNan;
      hessian(i, j) = hessian(j, i) = !std::isfinite(behind)  ? ahead
                                      : !std::isfinite(ahead) ? behind
                                                              : (ahead + behind) / 2;
    }
  }
  return hessian;
}

bool has_right_gradient(LogDensity& function, const Vector& point, const Vector& scales,
                        const Box& box) {
  const Size size = point.size();
  Vector exact(size + 1);
  function.gradients(1, point.data(), exact.data());
  if (!exact.allFinite()) return false;
  RandomStream random(1, 0);
  for (int turn = 0; turn < kCheckedDirections; ++turn) {
    Vector direction(size);
    for (Size j = 0; j < size; ++j) {
      // It points away from the nearer bound.
      const double below = point[j] - box.least[j];
      const double above = box.greatest[j] - point[j];
      const double side = std::min(below, above) < scales[j] ? above - below : random.normal();
      direction[j] =
          std::copysign(std::min(scales[j], below + above), side) * (1 + random.uniform());
    }
    const Line line = [&](double move) {
      const Vector moved = point + move * direction;
      double value = kNan;
      if (box.contains(moved)) function.values(1, moved.data(), &value);
      return value;
    };
    const Parabola found = fit_parabola(line, exact[size], kLongestStep / 10, kLongestStep);
    const double rounding = 1e-12 * std::abs(exact[size] / found.step);
    const double unit =
        std::sqrt(std::abs(found.curvature)) + exact.head(size).cwiseProduct(direction).norm();
    // A kink within the step changes the slope by up to the second term.
    const double allowed =
        kSlopeTolerance * unit + std::abs(found.curvature * found.step) / 2 + rounding;
    if (std::abs(found.slope - exact.head(size).dot(direction)) > allowed) return false;
  }
  return true;
}

}  // namespace gpubase
