#include "backend/cpu/cpu_backend.h"

#include <cstddef>
#include <new>

#include "backend/cpu/evaluate.h"
#include "backend/cpu/factorise.h"
#include "backend/cpu/likelihood.h"
#include "backend/cpu/multiply.h"
#include "backend/cpu/simd.h"
#include "core/host.h"
#include "core/host_memory.h"
#include "core/threads.h"

namespace gpubase::cpu {
namespace {

constexpr std::align_val_t kCacheLine{64};
// Freed memory beyond this goes back to the system, where R may need it.
constexpr Size kMostCached = 256 * kMiB;
constexpr Size kElementsPerCopy = 64 * kKiB;

class HostAllocator final : public Allocator {
 public:
  void* allocate(Size bytes) override {
    void* data = ::operator new(bytes, kCacheLine, std::nothrow);
    if (data != nullptr) prepare_pages(data, bytes);
    return data;
  }

  void release(void* handle) noexcept override { ::operator delete(handle, kCacheLine); }
};

void copy(void* to, DType to_type, const void* from, DType from_type, Size length) {
  parallel_pieces(length, kElementsPerCopy, [&](Size first, Size count) {
    convert(static_cast<std::byte*>(to) + first * size_of(to_type), to_type,
            static_cast<const std::byte*>(from) + first * size_of(from_type), from_type, count);
  });
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const DeviceInfo& info)
      : Backend(info), pool_(allocator_, info.id, {capacity(info), capacity(info), kMostCached}) {}

  MemoryPool& pool() override { return pool_; }
  void wait() override {}

  SharedBuffer view(const void* data, Size bytes) override {
    return std::make_shared<Buffer>(Buffer{const_cast<void*>(data), bytes});
  }

  void upload(Buffer& to, DType to_type, const void* from, DType from_type, Size count) override {
    copy(to.handle, to_type, from, from_type, count);
  }

  void download(void* to, DType to_type, const Buffer& from, DType from_type, Size first,
                Size count) override {
    copy(to, to_type, static_cast<const std::byte*>(from.handle) + first * size_of(from_type),
         from_type, count);
  }

  void evaluate(const Expr& expression, Buffer& result, Size offset) override {
    cpu::evaluate(expression,
                  static_cast<std::byte*>(result.handle) + offset * size_of(expression->type));
  }

  std::vector<Summary> reduce(const std::vector<Reduction>& reductions) override {
    return cpu::reduce(reductions);
  }

  void fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) override {
    cpu::fold(values, fold, axis, result.handle);
  }

  void scan(const Expr& values, Fold fold, Buffer& result) override {
    cpu::scan(values, fold, result.handle);
  }

  void transpose(const Expr& values, Size rows, Buffer& result) override {
    cpu::transpose(values, rows, result.handle);
  }

  void invert(const Expr& positions, DType type, Buffer& result) override {
    cpu::invert(positions, type, result.handle);
  }

  void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                Update update) override {
    cpu::multiply(type, a, b, c, update);
  }

  bool cholesky(DType type, const MatrixView& a, const Buffer& /*status*/) override {
    return cpu::cholesky(type, a);
  }

  bool lu(DType type, const MatrixView& a, const Pivots& pivots) override {
    return cpu::lu(type, a, pivots);
  }

  bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) override {
    return cpu::solve_triangular(type, triangle, b);
  }

  void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) override {
    cpu::swap_rows(type, a, pivots, count);
  }

  NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point) override {
    return cpu::newton_pass(data, point);
  }

  std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) override {
    return cpu::gradient_pass(data, chains);
  }

 private:
  static Size capacity(const DeviceInfo& info) {
    return info.memory > 0 ? info.memory : std::numeric_limits<Size>::max() / 4;
  }

  HostAllocator allocator_;
  MemoryPool pool_;
};

}  // namespace

Discovery discover() {
  const std::string name = std::to_string(available_cores()) + " cores, " + simd().name;
  const DeviceInfo info{"cpu", "cpu", name, DeviceKind::kCpu, physical_memory(), true, true};
  const std::string products = uses_blas() ? "R's BLAS, which is a tuned one" : "Eigen, on threads";
  return {{{info, [info] { return std::make_unique<CpuBackend>(info); }}},
          {{"CPU products", products, ""}}};
}

}  // namespace gpubase::cpu
