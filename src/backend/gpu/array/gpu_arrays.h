#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Its operations are in the files that are named after them.
class GpuArrays final : public ArrayBackend {
 public:
  explicit GpuArrays(GpuDevice& gpu) : gpu_(gpu) {}

  using ArrayBackend::evaluate;
  void evaluate(const Expr& expression, Buffer& result, Size offset) override;
  std::vector<Summary> reduce(const std::vector<Reduction>& reductions) override;
  void fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) override;
  void scan(const Expr& values, Fold fold, Buffer& result) override;
  void transpose(const Expr& values, Size rows, Buffer& result) override;
  void scatter(const Expr& positions, DType type, Buffer& result) override;
  void put(const Expr& positions, const Expr& values, Buffer& result) override;
  void select(const Runs& runs, Size rank, Buffer& result) override;
  void sort_greatest(const Runs& runs, Size count, Buffer& result) override;
  bool scan_runs(const Expr& values, Fold fold, Size length, Buffer& result) override;
  Sorted sort(const Runs& runs, Direction direction, bool with_order) override;
  Census sift(const Runs& values, double low, double high, Buffer& kept, Size room) override;
  void search(const Expr& values, const Runs& sorted, bool counts_equal, Buffer& result) override;
  void match(const Runs& values, const Runs& table, Buffer& result) override;
  void count_by_group(const Groups& groups, Buffer& result) override;
  bool fold_by_group(const Runs& columns, Fold fold, const Groups& groups, Buffer& result) override;
  std::unique_ptr<UserKernel> build_kernel(const KernelText& text) override;

 private:
  GpuDevice& gpu_;
};

}  // namespace gpubase::gpu
