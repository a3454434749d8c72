#include "recording/recording.h"

#include <algorithm>
#include <cmath>

#include "recording/derivatives.h"
#include "recording/formulas.h"
#include "runtime/host.h"

namespace gpubase::recording {
namespace {

constexpr Size kMostLanes = 16;
// It stands for NA in a comparison of guards. No test or count gives it.
constexpr double kMarkOfMissing = -0x1.2345p1000;

}  // namespace

Recording::Recording(std::vector<double> point, Device& cpu)
    : point_(std::move(point)),
      parameters_(graph_.input(kParameters, size()).id),
      for_reads_(std::make_unique<Workbench>(cpu)) {}

SharedResident Recording::adopt(Array array) {
  if (home_ == nullptr) {
    home_ = array.device;
    for_reads_ = std::make_unique<Workbench>(*home_);
  }
  return std::make_shared<Resident>(Resident{std::move(array)});
}

bool Recording::is_too_long() const {
  return graph_.size() > kMostSteps || mosaics_.tile_count() > kMostTiles;
}

const double* Recording::values_of(Term x) {
  if (x.step().numbers) return x.step().numbers.get();
  if (x.step().is_number()) known_.try_emplace(x.id, x.length(), x.step().number);
  if (known_.count(x.id) == 0) {
    Replay once(graph_, {x.id}, *for_reads_, kDirection, 1, known_);
    once.prepare(point_.data());
    once.remember(known_);
  }
  return known_.at(x.id).data();
}

const double* Recording::guard(Term x) {
  if (x.step().inputs != 0 && result_ < 0) guards_.push_back(x.id);
  return values_of(x);
}

Size Recording::device_work() const {
  Size work = 0;
  for (Id id = 0; id < graph_.size(); ++id) {
    if (graph_[id].length >= kLeastDeviceLength) work += graph_[id].length;
  }
  return work;
}

double Recording::finish(Term result, std::shared_ptr<Workbench> workbench) {
  std::sort(guards_.begin(), guards_.end());
  guards_.erase(std::unique(guards_.begin(), guards_.end()), guards_.end());
  std::vector<Term> watched;
  std::vector<double> expected;
  for (const Id id : guards_) {
    watched.push_back({&graph_, id});
    for (const double x : known_.at(id)) expected.push_back(std::isnan(x) ? kMarkOfMissing : x);
  }
  const Term all = graph_.join(watched);
  breaches_ =
      sum(choose(call("is.na", all), kMarkOfMissing, all) != graph_.constant(std::move(expected)))
          .id;
  result_ = result.id;
  workbench_ = std::move(workbench);
  known_.clear();
  for_reads_->forget_all();
  workbench_->forget_unused();
  double value = 0;
  replay(false, 1, point_.data(), &value);
  return value;
}

void Recording::release() {
  values_.replay.reset();
  gradients_.replay.reset();
  hessian_products_.reset();
  workbench_.reset();
}

Term Recording::gradient_term() {
  if (gradient_ < 0) gradient_ = gradient({&graph_, result_}, parameters()).id;
  return {&graph_, gradient_};
}

Replay& Recording::replay_for(bool with_gradients, Size count) {
  auto& [replay, wanted_lanes] = with_gradients ? gradients_ : values_;
  const Size wanted = count == 1 ? 1 : count <= kMostLanes / 4 ? kMostLanes / 4 : kMostLanes;
  if (replay && wanted <= wanted_lanes) return *replay;
  std::vector<Id> results = {result_, breaches_};
  if (with_gradients) results.push_back(gradient_term().id);
  wanted_lanes = 0;
  replay.emplace(graph_, results, *workbench_, kParameters, wanted).prepare(nullptr);
  wanted_lanes = wanted;
  return *replay;
}

std::vector<bool> Recording::replay(bool with_gradients, Size count, const double* points,
                                    double* results) {
  Replay& replay = replay_for(with_gradients, count);
  std::vector<bool> holds(count);
  for (Size first = 0; first < count; first += replay.lanes()) {
    if (first > 0) host().poll_interrupt();
    const Size lanes = std::min(replay.lanes(), count - first);
    replay.run(lanes, points + first * size());
    for (Size lane = 0; lane < lanes; ++lane) {
      if (with_gradients) results = std::copy_n(replay.result(2, lane), size(), results);
      *results++ = *replay.result(0, lane);
      holds[first + lane] = *replay.result(1, lane) == 0;
    }
  }
  return holds;
}

std::unique_ptr<DeviceReplay> Recording::device_replay() {
  if (has_guards() || device_work() == 0) return nullptr;
  Device& device = workbench_->device();
  if (device.info().backend == "cpu" || device.rates().has_slow_doubles() ||
      replay_for(true, 1).has_row_jobs()) {
    return nullptr;
  }
  auto replay =
      std::make_unique<DeviceReplay>(graph_, std::vector{gradient_term().id, result_}, *workbench_);
  return replay->suits_device() ? std::move(replay) : nullptr;
}

// Each column is the gradient of the derivative along one axis.
Matrix Recording::hessian(const double* point) {
  if (!hessian_products_) {
    const Term along = sum(times_or_zero(gradient_term(), graph_.input(kDirection, size())));
    hessian_products_.emplace(graph_, std::vector{gradient(along, parameters()).id}, *workbench_,
                              kDirection, std::min(size(), kMostLanes));
  }
  Replay& replay = *hessian_products_;
  replay.prepare(point);
  Matrix hessian = Matrix::Identity(size(), size());
  for (Size first = 0; first < size(); first += replay.lanes()) {
    host().poll_interrupt();
    const Size lanes = std::min(replay.lanes(), size() - first);
    replay.run(lanes, &hessian(0, first));
    for (Size lane = 0; lane < lanes; ++lane)
      std::copy_n(replay.result(0, lane), size(), &hessian(0, first + lane));
  }
  return (hessian + hessian.transpose()) / 2;
}

}  // namespace gpubase::recording
