#pragma once

#include <memory>
#include <vector>

#include "linalg/host_dense.h"
#include "models/model_data.h"

namespace gpubase {

// The log-likelihood near a point, in mixed precision. Its value, gradient and curvature there are
// found once, in doubles. Floats then add only the remainder, which is small where the data are
// many. Every result comes with a bound of its rounding error.
class Anchor {
 public:
  // The family must have a remainder. A point is as for ModelData::values().
  Anchor(const ModelData& data, std::vector<double> point);

  struct Results {
    // A column for each point.
    Matrix columns;
    Vector errors;
  };

  // A column is the log-likelihood.
  [[nodiscard]] Results values(Size count, const double* points) const;

  // One for each term. Empty if the floats cannot stay on the device.
  using Passes = std::vector<std::unique_ptr<GradientPass>>;
  [[nodiscard]] Passes gradient_passes(int chains) const;
  // A column is as in GradientPass::run().
  [[nodiscard]] Results gradients(const Passes& passes, int count, const double* points) const;

  // Callers count the results that they took, and those whose errors were too large.
  void record(Size taken, Size refused);
  void give_up() { is_worth_trying_ = false; }
  [[nodiscard]] bool is_worth_trying() const { return is_worth_trying_; }
  [[nodiscard]] bool did_most() const { return is_worth_trying_ && taken_ > refused_; }

  // The expansion of one sum over the rows, in the standardised coordinates.
  struct Term {
    AnchorQuery query;
    double value;
    Vector gradient;
    Matrix information;
  };

  // What a term gains by each move, and the gradients there.
  struct Changes {
    Vector values;
    Matrix gradients;
    Vector errors;
  };

  // The steps of gradients(), for an anchor with group terms.
  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }
  [[nodiscard]] Matrix moves_to(Size count, const double* points) const;
  [[nodiscard]] Results combine(const std::vector<Changes>& changes, const double* points) const;

 private:
  [[nodiscard]] Size parameters() const { return static_cast<Size>(point_.size()); }
  [[nodiscard]] bool has_theta_term() const { return data_.family().shared_count > 0; }
  [[nodiscard]] Vector standardised(const Vector& coefficients) const;
  // `remainders` has a column for each move, which ends with its value and its size.
  static Changes changes_of(const Term& term, const Matrix& moves, const Matrix& remainders);

  const ModelData& data_;
  FamilyTraits traits_;
  std::vector<double> point_;
  // For a column of ones, which need not be in the model, and then the others.
  Vector scale_;
  Vector shift_;
  double value_;
  // The log-likelihood at the anchor's theta and, if that varies, what multiplies its change.
  std::vector<Term> terms_;
  Size taken_ = 0;
  Size refused_ = 0;
  bool is_worth_trying_ = true;
};

}  // namespace gpubase
