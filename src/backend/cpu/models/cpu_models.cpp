#include "backend/cpu/backends.h"
#include "backend/cpu/models/likelihood.h"
#include "backend/cpu/simd/simd.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

class TimedGradientPass final : public GradientPass {
 public:
  TimedGradientPass(const Stream& stream, const LikelihoodData& data, int chains)
      : stream_(stream), bytes_(data.bytes()), pass_(gradient_pass(data, chains)) {}

  void run(int count, const double* points, double* results) override {
    stream_.run(Activity::kKernel, "gradient", bytes_, [&] { pass_->run(count, points, results); });
  }

 private:
  const Stream& stream_;
  Size bytes_;
  std::unique_ptr<GradientPass> pass_;
};

class CpuModels final : public ModelBackend {
 public:
  explicit CpuModels(const Stream& stream) : stream_(stream) {}

  NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                         const std::function<void()>& meanwhile) override {
    NewtonSums sums(0);
    stream_.run(Activity::kKernel, "newton", data.bytes(),
                [&] { sums = cpu::newton_pass(data, point); });
    if (meanwhile) meanwhile();
    return sums;
  }

  std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) override {
    return std::make_unique<TimedGradientPass>(stream_, data, chains);
  }

  std::vector<double> values(const LikelihoodData& data, Size count, const double* points,
                             const std::function<void()>& meanwhile) override {
    std::vector<double> sums;
    stream_.run(Activity::kKernel, "values", data.bytes(),
                [&] { sums = cpu::values(data, count, points); });
    if (meanwhile) meanwhile();
    return sums;
  }

  void find_quantity(const Family& family, families::Quantity quantity, const Array& predictors,
                     const Array& y, const Array& thetas, Buffer& result) override {
    constexpr Size kRange = 16 * kKiB;
    const auto* eta = static_cast<const double*>(predictors.buffer->handle);
    const auto* response = static_cast<const double*>(y.buffer->handle);
    const auto find = [&](Size first, Size count) {
      for (Size at = first, some = 0; at < first + count; at += some) {
        some = std::min(first + count - at, y.length - at % y.length);
        Family own = family;
        if (thetas.buffer) own.theta = static_cast<double*>(thetas.buffer->handle)[at / y.length];
        simd().quantities(own, quantity, eta + at, response + at % y.length, some,
                          static_cast<double*>(result.handle) + at);
      }
    };
    stream_.run(Activity::kKernel, "quantity", 3 * predictors.length * size_of(DType::kDouble),
                [&] { run_ranges(predictors.length, kRange, find); });
  }

 private:
  const Stream& stream_;
};

}  // namespace

std::unique_ptr<ModelBackend> make_model_backend(const Stream& stream) {
  return std::make_unique<CpuModels>(stream);
}

}  // namespace gpubase::cpu
