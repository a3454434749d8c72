#pragma once

#include <memory>
#include <utility>

#include "models/model_data.h"
#include "models/prior.h"

namespace gpubase {

// The log posterior of a logistic regression, up to a constant.
class Posterior final : public GradientPass {
 public:
  Posterior(const ModelData& data, Prior prior, int chains)
      : likelihood_(data.gradient_pass(chains)), prior_(std::move(prior)) {}

  void run(int count, const double* points, double* results) override {
    likelihood_->run(count, points, results);
    const Size size = prior_.size();
    for (int chain = 0; chain < count; ++chain, points += size, results += size + 1) {
      results[size] += prior_.add_gradient(points, results);
    }
  }

 private:
  std::unique_ptr<GradientPass> likelihood_;
  Prior prior_;
};

}  // namespace gpubase
