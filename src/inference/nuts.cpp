#include "inference/nuts.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <memory>

#include "inference/adaptation.h"
#include "inference/trajectory.h"
#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/threads.h"

namespace gpubase {
namespace {

// Chains start this many times as far out as the posterior reaches, so that R-hat means something.
constexpr double kOverdispersion = 2;
// One that starts where the density is 0 tries half as far on the other side, at most so often.
constexpr int kMostRetreats = 100;
constexpr double kFirstStep = 0.5;
constexpr std::chrono::milliseconds kBetweenReports{100};
// The chains' own arithmetic goes to threads beyond this many multiply-adds a pass.
constexpr Size kLeastThreadedWork = 20'000;
constexpr Size kWorkOfCoordinate = 10;

// A state machine that stops whenever it needs a gradient.
class Chain {
 public:
  // The first `shaped` coordinates are those of which the approximation has a root.
  Chain(int index, Metric metric, Size shaped, const NutsSettings& settings,
        const SamplerOutput& output)
      : index_(index),
        metric_(std::move(metric)),
        settings_(settings),
        output_(output),
        random_(settings.seed, index),
        trajectory_(metric_.size(), settings.most_depth, random_),
        step_size_(kFirstStep, settings.target_accept),
        windows_(settings.warmup, metric_.dense_size()) {
    site_.position.resize(metric_.size());
    for (Size i = 0; i < metric_.size(); ++i)
      site_.position[i] = (i < shaped ? kOverdispersion : 1) * random_.normal();
    locate(site_);
  }

  [[nodiscard]] Size iterations() const { return iteration_; }
  [[nodiscard]] bool is_done() const { return iteration_ == settings_.iterations(); }
  [[nodiscard]] const Vector& wanted() const { return point_; }

  // Takes the gradient and log density at wanted().
  void resume(const double* result) {
    Site& site = has_started_ ? trajectory_.pending() : site_;
    metric_.pull_back(result, site.gradient);
    site.log_density = result[metric_.size()];
    if (!has_started_ && !std::isfinite(site.log_density + site.gradient.sum())) return retreat();
    if (!has_started_ || !trajectory_.advance()) {
      if (has_started_) finish_iteration();
      has_started_ = true;
      trajectory_.begin(site_, step_size_.current());
    }
    locate(trajectory_.pending());
  }

 private:
  void locate(const Site& site) { metric_.locate(site.position, point_); }

  void retreat() {
    if (++retreats_ > kMostRetreats) {
      throw Error(ErrorKind::kInput, "No valid point was found for a chain to start from.");
    }
    site_.position /= -2;
    locate(site_);
  }

  void finish_iteration() {
    site_ = trajectory_.chosen();
    if (iteration_ < settings_.warmup) {
      adapt();
    } else if ((iteration_ - settings_.warmup + 1) % settings_.thin == 0) {
      record();
    }
    ++iteration_;
  }

  void adapt() {
    step_size_.learn(trajectory_.transition().accept);
    if (const auto change = windows_.learn(static_cast<int>(iteration_), site_.position)) {
      metric_.adapt(*change, site_.position, site_.gradient);
      step_size_.restart();
    }
    if (iteration_ + 1 == settings_.warmup) step_size_.settle();
  }

  void record() {
    const Size at =
        Size{index_} * settings_.draws + (iteration_ - settings_.warmup) / settings_.thin;
    const Size stride = Size{settings_.chains} * settings_.draws;
    locate(site_);
    settings_.report(point_);
    for (Size j = 0; j < point_.size(); ++j) output_.positions[at + j * stride] = point_[j];
    const Transition last = trajectory_.transition();
    const std::array<double, kNutsRecords.size()> records = {
        site_.log_density,         last.accept, last.step_size, 1.0 * last.depth, 1.0 * last.steps,
        last.diverged ? 1.0 : 0.0, last.energy};
    for (std::size_t j = 0; j < records.size(); ++j) output_.records[at + j * stride] = records[j];
  }

  int index_;
  Metric metric_;
  const NutsSettings& settings_;
  const SamplerOutput& output_;
  RandomStream random_;
  Trajectory trajectory_;
  StepSize step_size_;
  MetricWindows windows_;
  Site site_;
  Vector point_;
  bool has_started_ = false;
  int retreats_ = 0;
  Size iteration_ = 0;
};

using Chains = std::vector<std::unique_ptr<Chain>>;

void report(const Chains& running, const NutsSettings& settings) {
  const Size finished = settings.chains - static_cast<Size>(running.size());
  Size iterations = finished * settings.iterations();
  for (const auto& chain : running) iterations += chain->iterations();
  host().poll_interrupt();
  settings.progress(iterations);
}

}  // namespace

Size sample_nuts(LogDensity& density, const Approximation& normal, const NutsSettings& settings,
                 const SamplerOutput& output) {
  const auto size = static_cast<Size>(normal.centre.size());
  const Size shaped = std::llround(std::sqrt(normal.root.size()));
  const Metric first(to_eigen(normal.centre),
                     Eigen::Map<const Matrix>(normal.root.data(), shaped, shaped),
                     settings.is_dense);
  Chains running;
  for (int index = 0; index < settings.chains; ++index) {
    running.push_back(std::make_unique<Chain>(index, first, shaped, settings, output));
  }

  Matrix points(size, settings.chains);
  Matrix results(size + 1, settings.chains);
  const std::function<void(Size)> resume = [&](Size i) { running[i]->resume(&results(0, i)); };
  auto next_report = std::chrono::steady_clock::now() + kBetweenReports;
  Size passes = 0;
  for (; !running.empty(); ++passes) {
    const int count = static_cast<int>(running.size());
    for (int i = 0; i < count; ++i) points.col(i) = running[i]->wanted();
    density.gradients(count, points.data(), results.data());
    if (count * (first.dense_size() * first.dense_size() + kWorkOfCoordinate * size) >=
        kLeastThreadedWork) {
      parallel_for(count, resume);
    } else {
      for (int i = 0; i < count; ++i) resume(i);
    }
    running.erase(std::remove_if(running.begin(), running.end(),
                                 [](const auto& chain) { return chain->is_done(); }),
                  running.end());
    if (std::chrono::steady_clock::now() >= next_report) {
      report(running, settings);
      next_report = std::chrono::steady_clock::now() + kBetweenReports;
    }
  }
  return passes;
}

}  // namespace gpubase
