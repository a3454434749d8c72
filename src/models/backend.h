#pragma once

#include <functional>
#include <memory>

#include "models/likelihood.h"
#include "runtime/device.h"

namespace gpubase {

// A device's passes over the rows of a regression.
class ModelBackend {
 public:
  virtual ~ModelBackend() = default;

  // Calls `meanwhile`, if there is one, when the device has its work.
  virtual NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                                 const std::function<void()>& meanwhile) = 0;
  virtual std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) = 0;
};

}  // namespace gpubase
