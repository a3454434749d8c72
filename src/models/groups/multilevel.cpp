#include "models/groups/multilevel.h"

#include <utility>

#include "runtime/threads.h"

namespace gpubase {
namespace {

// Fewer effects are not worth a hand-over to another thread.
constexpr Size kLeastThreadedEffects = 1024;

}  // namespace

Multilevel::Multilevel(Posterior& fixed, Unbounded& free, const Sparse& design,
                       const FrozenLevels& levels, int chains, LevelAnchor* anchor)
    : free_(free),
      centring_(levels, fixed.auxiliary().has_value(), fixed.precision_power(), 1),
      work_(centring_.plan.work, chains),
      own_(centring_.own_size(), chains),
      by_own_(centring_.own_size() + 1, chains) {
  auto pass = std::make_unique<LevelPass>(fixed.data(), design, chains, anchor);
  pass_ = pass.get();
  fixed.use_pass(std::move(pass));
}

Size Multilevel::reported_size(bool with_levels) const {
  const team::CentringPlan& plan = centring_.plan;
  return centring_.own_size() + plan.covariances + (with_levels ? plan.effects : 0);
}

Vector Multilevel::report(Size chain, const double* point, bool with_levels) {
  Vector reported(reported_size(with_levels));
  centring_.find_effects(point, &work_(0, chain), reported.data(),
                         with_levels ? &reported[reported_size(false)] : nullptr,
                         &reported[centring_.own_size()]);
  return reported;
}

void Multilevel::values(Size count, const double* points, double* results) {
  const Size size = centring_.size();
  Vector found(size + 1);
  for (Size k = 0; k < count; ++k) {
    gradients(1, points + k * size, found.data());
    results[k] = found[size];
  }
}

void Multilevel::gradients(int count, const double* points, double* results) {
  const Size size = centring_.size();
  const auto each_point = [&](const std::function<void(Size)>& task) {
    if (size * count >= kLeastThreadedEffects) return parallel_for(count, task);
    for (Size k = 0; k < count; ++k) task(k);
  };
  each_point([&](Size k) {
    centring_.find_effects(points + k * size, &work_(0, k), &own_(0, k), &pass_->effects(0, k),
                           nullptr);
  });
  free_.gradients(count, own_.data(), by_own_.data());
  each_point([&](Size k) {
    centring_.pull_back(points + k * size, &work_(0, k), &by_own_(0, k), &pass_->by_effects(0, k),
                        results + k * (size + 1));
  });
}

}  // namespace gpubase
