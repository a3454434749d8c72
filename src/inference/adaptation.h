#pragma once

#include <optional>
#include <vector>

#include "inference/metric.h"

namespace gpubase {

// Dual averaging of the step size (Hoffman and Gelman 2014), with Stan's constants.
class StepSize {
 public:
  StepSize(double first, double target_accept);

  [[nodiscard]] double current() const { return current_; }
  void learn(double accept);
  // Goes on from the average so far, and forgets how it got there.
  void restart();
  // Ends the search at the average.
  void settle();

 private:
  double target_accept_;
  double current_;
  double log_anchor_ = 0;
  double log_average_;
  double shortfall_ = 0;
  double count_ = 0;
};

// Learns the metric from windows of warm-up draws that double in length, on Stan's schedule.
class MetricWindows {
 public:
  // The first `dense` coordinates also get correlations.
  MetricWindows(int warmup, Size dense);

  // Takes the draw of each warm-up iteration. At the end of a window whose draws are clearly not
  // standard normal, returns what would make them so.
  std::optional<MetricChange> learn(int iteration, const Vector& position);

 private:
  Size dense_;
  int first_;
  int last_end_;
  int length_;
  int end_;
  std::vector<double> draws_;
};

}  // namespace gpubase
