#pragma once

#include "models/backend.h"

// A device's passes over rows in doubles or floats, cut into short launches. They call `meanwhile`
// whenever the device is busy.
namespace gpubase {

// x times so many coefficients. It has at least one column.
Array times_vector(Device& device, const MatrixView& x, const double* coefficients);

// The sum of pass() over stretches that are short enough for a Newton pass of this width.
NewtonSums sum_newton(Device& device, const LikelihoodData& rows, Size width,
                      const std::function<NewtonSums(const LikelihoodData&)>& pass);

// As ModelBackend::values().
std::vector<double> sum_values(Device& device, const LikelihoodData& rows,
                               const std::vector<double>& points,
                               const std::function<void()>& meanwhile);

// The sum of the passes over several sets of rows.
class SummedGradientPass final : public GradientPass {
 public:
  explicit SummedGradientPass(int chains) : chains_(chains) {}

  void add(Device& device, const LikelihoodData& rows);
  void run(int count, const double* points, double* results) override;
  const PassLayout* make_resident() override {
    return passes_.size() == 1 ? passes_.front()->make_resident() : nullptr;
  }
  void queue() override { passes_.front()->queue(); }

 private:
  int chains_;
  Size results_of_chain_ = 0;
  std::vector<std::unique_ptr<GradientPass>> passes_;
  std::vector<double> part_;
};

}  // namespace gpubase
