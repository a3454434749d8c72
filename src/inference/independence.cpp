#include "inference/independence.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/host_dense.h"
#include "runtime/host.h"
#include "runtime/random.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

// The share of the proposals that are Student t, and its degrees of freedom.
constexpr double kHeavyShare = 0.05;
constexpr double kFreedom = 4;
// A chain's first state is a proposal, and not a draw. It is forgotten within these steps.
constexpr Size kLeadIn = 10;
constexpr Size kMostBatchElements = 8 * kMiB;
constexpr Size kTaskElements = 4 * kKiB;
constexpr Size kUniformsOfProposal = 4;
constexpr double kNever = -std::numeric_limits<double>::infinity();

// In the coordinates where the approximation is standard normal.
class Mixture {
 public:
  explicit Mixture(Size size) : size_(size) {
    const double half = static_cast<double>(size) / 2;
    log_odds_ = std::log(kHeavyShare / (1 - kHeavyShare)) + std::lgamma(kFreedom / 2 + half) -
                std::lgamma(kFreedom / 2) - half * std::log(kFreedom / 2);
  }

  // Takes three uniforms. The product of two gives a chi-squared with four degrees of freedom.
  void draw(RandomStream& random, double* point) const {
    const bool is_heavy = random.uniform() < kHeavyShare;
    const double chi_squared = -2 * std::log(random.uniform() * random.uniform());
    const double scale = is_heavy ? std::sqrt(kFreedom / chi_squared) : 1;
    std::generate_n(point, size_, [&] { return scale * random.normal(); });
  }

  // Up to a constant.
  [[nodiscard]] double log_density(double squared_radius) const {
    const double normal = -squared_radius / 2;
    const double heavy = log_odds_ - (kFreedom + static_cast<double>(size_)) / 2 *
                                         std::log1p(squared_radius / kFreedom);
    return std::max(normal, heavy) + std::log1p(std::exp(-std::abs(normal - heavy)));
  }

 private:
  Size size_;
  double log_odds_;
};

struct Proposals {
  Matrix points;
  Vector log_densities;
  Vector log_weights;
  // For the test of each.
  Vector uniforms;
};

Proposals propose(LogDensity& density, const Vector& centre, const Matrix& root,
                  const IndependenceSettings& settings, Size first, Size count) {
  const Size size = centre.size();
  const Mixture mixture(size);
  Proposals batch{Matrix(size, count), Vector(count), Vector(count), Vector(count)};
  parallel_pieces(count, ceil_div(kTaskElements, size), [&](Size start, Size some) {
    RandomStream random(settings.seed, settings.stream);
    random.skip((first + start) * kUniformsOfProposal, (first + start) * size);
    for (Size k = start; k < start + some; ++k) {
      mixture.draw(random, &batch.points(0, k));
      batch.log_weights[k] = -mixture.log_density(batch.points.col(k).squaredNorm());
      batch.uniforms[k] = random.uniform();
    }
  });
  batch.points = times(root, batch.points);
  batch.points.colwise() += centre;
  density.values(count, batch.points.data(), batch.log_densities.data());
  batch.log_weights += batch.log_densities;
  return batch;
}

}  // namespace

Size sample_independently(LogDensity& density, const Approximation& normal,
                          const IndependenceSettings& settings, const SamplerOutput& output) {
  const Vector centre = to_eigen(normal.centre);
  const Size size = centre.size();
  const Matrix root = Eigen::Map<const Matrix>(normal.root.data(), size, size);
  const Size steps = kLeadIn + settings.draws;
  const Size total = settings.chains * steps;
  const Size stride = Size{settings.chains} * settings.draws;
  const Size at_once = ceil_div(kMostBatchElements, size + kUniformsOfProposal);

  Vector point = centre;
  double log_density = kNever;
  double log_weight = kNever;
  for (Size first = 0; first < total; first += at_once) {
    host().poll_interrupt();
    const Size count = std::min(at_once, total - first);
    const Proposals batch = propose(density, centre, root, settings, first, count);
    for (Size k = 0; k < count; ++k) {
      const Size step = (first + k) % steps;
      if (step == 0) log_weight = kNever;
      const double proposed = batch.log_weights[k];
      const double chance =
          std::isfinite(proposed) ? std::exp(std::min(0.0, proposed - log_weight)) : 0;
      if (batch.uniforms[k] < chance) {
        point = batch.points.col(k);
        log_density = batch.log_densities[k];
        log_weight = proposed;
      }
      if (step < kLeadIn) continue;
      const Size at = (first + k) / steps * settings.draws + step - kLeadIn;
      for (Size j = 0; j < size; ++j) output.positions[at + j * stride] = point[j];
      output.records[at] = log_density;
      output.records[at + stride] = chance;
    }
  }
  return ceil_div(total, at_once);
}

}  // namespace gpubase
