#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "inference/log_density.h"
#include "models/auxiliary.h"
#include "models/model_data.h"
#include "models/prior.h"

namespace gpubase {

// The log posterior of a regression, up to a constant. A point has the coefficients, and then the
// auxiliary parameter if there is one.
class Posterior final : public LogDensity {
 public:
  Posterior(const ModelData& data, Prior prior, std::optional<Auxiliary> auxiliary)
      : data_(data), prior_(std::move(prior)), auxiliary_(std::move(auxiliary)) {}

  [[nodiscard]] Size size() const { return prior_.size() + (auxiliary_ ? 1 : 0); }
  void values(Size count, const double* points, double* results) override;
  // The rows must be resident, and no call may have more points than the first.
  void gradients(int count, const double* points, double* results) override;

 private:
  [[nodiscard]] bool varies_theta() const { return auxiliary_ && auxiliary_->is_theta(); }
  // The part of a point that a pass takes.
  [[nodiscard]] Size pass_size() const { return prior_.size() + (varies_theta() ? 1 : 0); }
  [[nodiscard]] std::vector<double> for_pass(Size count, const double* points) const;
  [[nodiscard]] Auxiliary::Terms auxiliary_terms(const double* point) const;

  const ModelData& data_;
  Prior prior_;
  std::optional<Auxiliary> auxiliary_;
  std::unique_ptr<GradientPass> pass_;
  std::vector<double> pass_results_;
};

}  // namespace gpubase
