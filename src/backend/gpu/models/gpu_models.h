#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Its operations are in the files that are named after them.
class GpuModels final : public ModelBackend {
 public:
  explicit GpuModels(GpuDevice& gpu) : gpu_(gpu) {}

  NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                         const std::function<void()>& meanwhile) override;
  std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) override;
  std::function<void()> prepare_advance(const ResidentChains& chains) override;
  std::vector<double> values(const LikelihoodData& data, Size count, const double* points,
                             const std::function<void()>& meanwhile) override;
  void find_quantity(const Family& family, families::Quantity quantity, const Array& predictors,
                     const Array& y, const Array& thetas, Buffer& result) override;

 private:
  GpuDevice& gpu_;
};

}  // namespace gpubase::gpu
