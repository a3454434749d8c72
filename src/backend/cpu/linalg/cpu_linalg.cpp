#include "backend/cpu/backends.h"
#include "backend/cpu/linalg/factorise.h"
#include "backend/cpu/linalg/fourier.h"
#include "backend/cpu/linalg/multiply.h"
#include "backend/cpu/linalg/sparse.h"

namespace gpubase::cpu {
namespace {

// One thread scatters all the entries of a column's product, and cannot be interrupted meanwhile.
constexpr Size kMostScattered = 1 << 27;

class CpuLinalg final : public LinalgBackend {
 public:
  explicit CpuLinalg(const Stream& stream) : stream_(stream) {}

  void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                Update update) override {
    stream_.run(Activity::kLibrary, "multiply", a.bytes(type) + b.bytes(type) + c.bytes(type),
                [&] { cpu::multiply(type, a, b, c, update); });
  }

  bool cholesky(DType type, const MatrixView& a, const Buffer& /*status*/) override {
    return stream_.run(Activity::kLibrary, "cholesky", a.bytes(type),
                       [&] { return cpu::cholesky(type, a); });
  }

  bool lu(DType type, const MatrixView& a, const Pivots& pivots) override {
    return stream_.run(Activity::kLibrary, "lu", 2 * a.bytes(type),
                       [&] { return cpu::lu(type, a, pivots); });
  }

  bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) override {
    return stream_.run(Activity::kLibrary, "solve_triangular",
                       triangle.matrix.bytes(type) / 2 + 2 * b.bytes(type),
                       [&] { return cpu::solve_triangular(type, triangle, b); });
  }

  void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) override {
    stream_.run(Activity::kKernel, "swap_rows", 4 * a.middle_rows(0, count).bytes(type),
                [&] { cpu::swap_rows(type, a, pivots, count); });
  }

  [[nodiscard]] Size largest_fourier_prime() const override { return kLargestFourierPrime; }

  void fourier_pass(const FourierPass& pass, const Planes& from, const Planes& to) override {
    stream_.run(Activity::kKernel, "fourier", pass.bytes(),
                [&] { cpu::fourier_pass(pass, from, to); });
  }

  void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) override {
    stream_.run(Activity::kKernel, "multiply_sparse", a.bytes() + b.bytes(a.type) + c.bytes(a.type),
                [&] { cpu::multiply_sparse(a, b, c); });
  }

  void multiply_tall_sparse(const Compressed& a, const Compressed& transpose, const MatrixView& b,
                            const MatrixView& c) override {
    if (!transpose.is_scattered || a.entries > kMostScattered)
      return multiply_sparse(transpose, b, c);
    stream_.run(Activity::kKernel, "multiply_sparse", a.bytes() + b.bytes(a.type) + c.bytes(a.type),
                [&] { cpu::multiply_tall_sparse(a, b, c); });
  }

  void weighted_gram(const WeightedGram& gram, const Buffer& result) override {
    stream_.run(Activity::kKernel, "sparse_gram", 2 * gram.by_rows.bytes(),
                [&] { cpu::weighted_gram(gram, result); });
  }

  void sampled_product(const Compressed& a, const RowRange& rows, const Buffer& lower,
                       const Buffer& result) override {
    stream_.run(Activity::kKernel, "sampled_product", rows.first == 0 ? 2 * a.bytes() : 0,
                [&] { cpu::sampled_product(a, rows, lower, result); });
  }

  void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                       ConjugateState& state) override {
    stream_.run(Activity::kKernel, "conjugate_steps", count * a.bytes(),
                [&] { cpu::conjugate_steps(a, vectors, count, state); });
  }

 private:
  const Stream& stream_;
};

}  // namespace

std::unique_ptr<LinalgBackend> make_linalg_backend(const Stream& stream) {
  return std::make_unique<CpuLinalg>(stream);
}

}  // namespace gpubase::cpu
