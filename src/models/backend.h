#pragma once

#include <functional>
#include <memory>
#include <set>

#include "array/array.h"
#include "models/likelihood.h"

namespace gpubase {

// The chains of inst/kernels/models/advance.cl, or else of inference/follow.cl.
struct ResidentChains {
  bool are_of_regression;
  Size count;
  // Of a point.
  Size size;
  // The columns and the width of each tier, if there are group terms.
  std::multiset<std::pair<Size, Size>> shapes;
  // The kernel's arguments.
  std::vector<const Buffer*> buffers;
};

// A device's passes over the rows of a regression.
class ModelBackend {
 public:
  virtual ~ModelBackend() = default;

  // Calls `meanwhile`, if there is one, when the device has its work. The CPU takes only doubles.
  virtual NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                                 const std::function<void()>& meanwhile) = 0;
  virtual std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) = 0;
  // Gives what queues a step of all the chains. Only a device with resident passes has it.
  virtual std::function<void()> prepare_advance(const ResidentChains& /*chains*/) { return {}; }
  // The values of each of `count` points, which are columns of parameters.
  virtual std::vector<double> values(const LikelihoodData& data, Size count, const double* points,
                                     const std::function<void()>& meanwhile) = 0;
  // One of family_codes.cl's quantities for each predictor. `y` is recycled. Neither is empty.
  // `thetas` has no buffer, or else a theta for each turn of `y`.
  virtual void find_quantity(const Family& family, families::Quantity quantity,
                             const Array& predictors, const Array& y, const Array& thetas,
                             Buffer& result) = 0;
};

inline Array find_quantity(const Family& family, families::Quantity quantity,
                           const Array& predictors, const Array& y, const Array& thetas = {}) {
  Device& device = *predictors.device;
  Array result = allocate_array(device, DType::kDouble, predictors.length);
  if (result.length > 0)
    device.models().find_quantity(family, quantity, predictors, y, thetas, *result.buffer);
  return result;
}

}  // namespace gpubase
