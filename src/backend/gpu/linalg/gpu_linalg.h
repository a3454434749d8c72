#pragma once

#include "backend/gpu/gpu_device.h"

namespace gpubase::gpu {

// Its operations are in the files that are named after them.
class GpuLinalg final : public LinalgBackend {
 public:
  explicit GpuLinalg(GpuDevice& gpu) : gpu_(gpu) {}

  using LinalgBackend::multiply;
  void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                Update update) override;
  std::unique_ptr<RowPass> build_row_pass(const RowFormula& formula) override;
  bool cholesky(DType type, const MatrixView& a, const Buffer& status) override;
  bool lu(DType type, const MatrixView& a, const Pivots& pivots) override;
  bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) override;
  void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) override;
  bool symmetric_eigen(DType type, const MatrixView& a, const Buffer& values) override;
  [[nodiscard]] Size largest_fourier_prime() const override;
  void fourier_pass(const FourierPass& pass, const Planes& from, const Planes& to) override;
  void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) override;
  void weighted_gram(const WeightedGram& gram, const Buffer& result) override;
  void sampled_product(const Compressed& a, const RowRange& rows, const Buffer& lower,
                       const Buffer& result) override;
  void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                       ConjugateState& state) override;

 private:
  GpuDevice& gpu_;
};

}  // namespace gpubase::gpu
