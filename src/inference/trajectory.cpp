#include "inference/trajectory.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpubase {
namespace {

// Stan's bound on the error of the energy.
constexpr double kDivergence = 1000;

double log_add(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// Whether both end momenta still point along the total, which is given in two parts.
bool goes_on(const Vector& one_end, const Vector& other_end, const Vector& part,
             const Vector& rest) {
  return one_end.dot(part + rest) > 0 && other_end.dot(part + rest) > 0;
}

}  // namespace

Trajectory::Trajectory(Size dimensions, int most_depth, RandomStream& random)
    : most_depth_(most_depth), random_(random), spans_(most_depth + 1) {
  ends_[0].momentum.resize(dimensions);
}

void Trajectory::begin(const Site& from, double step_size) {
  step_size_ = step_size;
  cosine_ = std::cos(step_size);
  sine_ = std::sin(step_size);
  End& end = ends_[0];
  end.site = from;
  for (Size i = 0; i < end.momentum.size(); ++i) end.momentum[i] = random_.normal();
  ends_[1] = end;
  first_energy_ = end.momentum.squaredNorm() / 2 - from.log_density;
  start_span(whole_, end, first_energy_);
  total_accept_ = 0;
  steps_ = 0;
  diverged_ = false;
  start_doubling();
}

void Trajectory::start_doubling() {
  const int direction = random_.uniform() < 0.5 ? 0 : 1;
  if (direction != direction_) whole_.first_momentum.swap(whole_.last_momentum);
  direction_ = direction;
  open_spans_ = 0;
  start_step();
}

void Trajectory::start_step() {
  End& end = ends_[direction_];
  kick(end);
  const double sine = sign() * sine_;
  for (Size i = 0; i < end.momentum.size(); ++i) {
    const double position = end.site.position[i];
    end.site.position[i] = cosine_ * position + sine * end.momentum[i];
    end.momentum[i] = cosine_ * end.momentum[i] - sine * position;
  }
}

void Trajectory::kick(End& end) const {
  end.momentum += sign() * step_size_ / 2 * (end.site.gradient + end.site.position);
}

void Trajectory::start_span(Span& span, const End& end, double energy) const {
  span.first_momentum = span.last_momentum = span.total_momentum = end.momentum;
  span.chosen = end.site;
  span.chosen_energy = energy;
  span.log_weight = first_energy_ - energy;
  span.depth = 0;
}

bool Trajectory::advance() {
  End& end = ends_[direction_];
  kick(end);
  const double energy = end.momentum.squaredNorm() / 2 - end.site.log_density;
  ++steps_;
  diverged_ = !std::isfinite(energy) || energy - first_energy_ > kDivergence;
  if (diverged_) return false;
  total_accept_ += std::min(1.0, std::exp(first_energy_ - energy));

  start_span(spans_[open_spans_++], end, energy);
  for (; open_spans_ > 1; --open_spans_) {
    Span& earlier = spans_[open_spans_ - 2];
    Span& later = spans_[open_spans_ - 1];
    if (earlier.depth != later.depth) break;
    if (!join(earlier, later, false)) return false;
  }
  if (spans_[0].depth < whole_.depth) {
    start_step();
    return true;
  }
  if (!join(whole_, spans_[0], true) || whole_.depth == most_depth_) return false;
  start_doubling();
  return true;
}

bool Trajectory::join(Span& earlier, Span& later, bool favour_later) {
  const double log_weight = log_add(earlier.log_weight, later.log_weight);
  const double log_chance = later.log_weight - (favour_later ? earlier.log_weight : log_weight);
  if (random_.uniform() < std::exp(log_chance)) {
    std::swap(earlier.chosen, later.chosen);
    earlier.chosen_energy = later.chosen_energy;
  }
  // The whole, and each half with one step of the other: a U-turn can hide between the halves.
  const bool is_straight = goes_on(earlier.first_momentum, later.last_momentum,
                                   earlier.total_momentum, later.total_momentum) &&
                           goes_on(earlier.first_momentum, later.first_momentum,
                                   earlier.total_momentum, later.first_momentum) &&
                           goes_on(earlier.last_momentum, later.last_momentum,
                                   earlier.last_momentum, later.total_momentum);
  earlier.total_momentum += later.total_momentum;
  earlier.last_momentum.swap(later.last_momentum);
  earlier.log_weight = log_weight;
  ++earlier.depth;
  return is_straight;
}

Transition Trajectory::transition() const {
  return {total_accept_ / steps_, step_size_, whole_.chosen_energy,
          whole_.depth,           steps_,     diverged_};
}

}  // namespace gpubase
