#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "inference/log_density.h"
#include "models/mixed/anchor.h"
#include "models/model_data.h"
#include "models/posterior/auxiliary.h"
#include "models/prior.h"

namespace gpubase {

// The log posterior of a regression, up to a constant. A point has the coefficients, and then the
// auxiliary parameter if there is one.
class Posterior final : public LogDensity {
 public:
  // `anchor` may be null. Where its error could show, a point is computed again in doubles.
  Posterior(const ModelData& data, Prior prior, std::optional<Auxiliary> auxiliary, Anchor* anchor)
      : data_(data), prior_(std::move(prior)), auxiliary_(std::move(auxiliary)), anchor_(anchor) {}

  [[nodiscard]] Size size() const { return prior_.size() + (auxiliary_ ? 1 : 0); }
  [[nodiscard]] const ModelData& data() const { return data_; }
  [[nodiscard]] const Prior& prior() const { return prior_; }
  [[nodiscard]] const std::optional<Auxiliary>& auxiliary() const { return auxiliary_; }
  [[nodiscard]] bool has_anchor() const { return anchor_ != nullptr; }
  // What a pass gives is multiplied by the auxiliary parameter to this power.
  [[nodiscard]] double precision_power() const {
    return auxiliary_ ? auxiliary_->terms_at(data_.family(), 1).precision_slope : 0;
  }
  // For gradients, in the place of the data's own.
  void use_pass(std::unique_ptr<GradientPass> pass) { pass_ = std::move(pass); }

  void values(Size count, const double* points, double* results) override;
  // The rows must be resident, and no call may have more points than the first.
  void gradients(int count, const double* points, double* results) override;

 private:
  // Each takes the parts of points that a pass takes, and gives a column for each.
  using InFloats = std::function<Anchor::Results(const Matrix&)>;
  using InDoubles = std::function<Matrix(const Matrix&)>;

  // Whether a pass takes the auxiliary parameter. Otherwise that only scales what it gives.
  [[nodiscard]] bool passes_auxiliary() const { return data_.family().shared_count > 0; }
  [[nodiscard]] AuxiliaryTerms auxiliary_terms(const double* point) const;
  // `in_floats` may be empty.
  Matrix likelihoods(Size count, const double* points, const InFloats& in_floats,
                     const InDoubles& in_doubles);
  Matrix likelihood_gradients(int count, const double* points);

  const ModelData& data_;
  Prior prior_;
  std::optional<Auxiliary> auxiliary_;
  Anchor* anchor_;
  int chains_ = 0;
  std::unique_ptr<GradientPass> pass_;
  Anchor::Passes float_passes_;
};

}  // namespace gpubase
