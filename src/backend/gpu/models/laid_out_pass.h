#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// A gradient pass whose kernel takes its points, and gives its partial sums, in batches of chains.
class LaidOutPass : public GradientPass {
 public:
  void run(int count, const double* points, double* results) final;
  const PassLayout* make_resident() final;
  void queue() final;

 protected:
  LaidOutPass(GpuDevice& gpu, const LikelihoodData& data, int chains)
      : gpu_(gpu), data_(data), chains_(chains) {}

  // Where the kernel has a chain's numbers, counted from the start of its batch.
  struct Plan {
    Size batch_chains;
    Size batch_points;
    Size batch_sums;
    Size row_groups;
    // Whether the points are an argument, and no buffer.
    bool takes_values;
    // The intercept is column -1, and theta comes after the last column.
    std::function<Size(Size chain, Size column)> point;
    // The first of some consecutive sums and their number. The values follow theta.
    std::function<std::pair<Size, Size>(Size chain, Size column)> sums;
  };

  // Prepares the kernel. The points of a resident pass are in a buffer.
  virtual Plan prepare(bool is_resident) = 0;
  // `arguments` end with the points.
  virtual void launch(Arguments arguments, Size batches, const Buffer& partials) = 0;

  GpuDevice& gpu_;
  const LikelihoodData data_;
  const Size chains_;

 private:
  void lay_out(bool is_resident);

  Plan plan_{};
  PassLayout layout_;
  Arguments data_arguments_;
  std::vector<double> points_;
};

// Null unless many_gradients.cl suits them.
std::unique_ptr<GradientPass> many_gradients(GpuDevice& gpu, const LikelihoodData& data,
                                             int chains);

}  // namespace gpubase::gpu
