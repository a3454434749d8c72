#include "backend/cpu/cpu_device.h"

#include <array>
#include <cstddef>
#include <new>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/linalg/factorise.h"
#include "backend/cpu/linalg/multiply.h"
#include "backend/cpu/linalg/sparse.h"
#include "backend/cpu/models/likelihood.h"
#include "backend/cpu/simd/simd.h"
#include "runtime/error.h"
#include "runtime/host.h"
#include "runtime/host_memory.h"
#include "runtime/profile.h"
#include "runtime/threads.h"

namespace gpubase::cpu {
namespace {

constexpr std::align_val_t kCacheLine{64};
// Freed memory beyond this goes back to the system, where R may need it.
constexpr Size kMostCached = 256 * kMiB;
// Multiply-adds of a pass between two looks for an interrupt: about a second of one core.
constexpr double kWorkPerPoll = 1e10;

class HostAllocator final : public Allocator {
 public:
  void* allocate(Size bytes) override {
    void* data = ::operator new(bytes, kCacheLine, std::nothrow);
    if (data != nullptr) prepare_pages(data, bytes);
    return data;
  }

  void release(void* handle) noexcept override { ::operator delete(handle, kCacheLine); }
};

// Nothing runs beside the copy here, but the block before must last.
class CpuInlet final : public Inlet {
 public:
  CpuInlet(Backend& backend, DType type, Size length)
      : backend_(backend),
        type_(type),
        buffers_{backend.pool().allocate(length * size_of(type)),
                 backend.pool().allocate(length * size_of(type))} {}

  SharedBuffer load(const HostBlock& from) override {
    std::swap(buffers_[0], buffers_[1]);
    backend_.upload(*buffers_[0], type_, from);
    return buffers_[0];
  }

 private:
  Backend& backend_;
  DType type_;
  std::array<SharedBuffer, 2> buffers_;
};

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

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const DeviceInfo& info)
      : Backend(info),
        stream_(info.id, "main"),
        pool_(allocator_, info.id, {capacity(info), capacity(info), kMostCached}) {}

  MemoryPool& pool() override { return pool_; }
  void wait() override {}

  [[nodiscard]] double launch_work(DType /*type*/) const override { return kWorkPerPoll; }

  View view(const void* data, Size bytes) override {
    return {std::make_shared<Buffer>(Buffer{const_cast<void*>(data), bytes})};
  }

  void upload(Buffer& to, DType to_type, const HostBlock& from) override {
    stream_.run(Activity::kUpload, type_name(to_type), from.length * size_of(to_type),
                [&] { pack(to.handle, to_type, from, 0, from.length); });
  }

  void download(const HostBlock& to, const Buffer& from, DType from_type, Size first) override {
    const void* start = static_cast<const std::byte*>(from.handle) + first * size_of(from_type);
    stream_.run(Activity::kDownload, type_name(from_type), to.length * size_of(from_type),
                [&] { unpack(to, 0, to.length, start, from_type); });
  }

  std::unique_ptr<Inlet> open_inlet(DType type, Size length) override {
    return std::make_unique<CpuInlet>(*this, type, length);
  }

  void evaluate(const Expr& expression, Buffer& result, Size offset) override {
    void* start = static_cast<std::byte*>(result.handle) + offset * size_of(expression->type);
    run("evaluate", read_and_written(expression), [&] { cpu::evaluate(expression, start); });
  }

  std::vector<Summary> reduce(const std::vector<Reduction>& reductions) override {
    Size bytes = 0;
    for (const Reduction& reduction : reductions) bytes += bytes_read(reduction.values);
    std::vector<Summary> summaries;
    run("reduce", bytes, [&] { summaries = cpu::reduce(reductions); });
    return summaries;
  }

  void fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) override {
    const Size written = axis.inner * axis.outer * size_of(result_type(fold, values->type));
    run("fold", bytes_read(values) + written,
        [&] { cpu::fold(values, fold, axis, result.handle); });
  }

  void scan(const Expr& values, Fold fold, Buffer& result) override {
    run("scan", read_and_written(values), [&] { cpu::scan(values, fold, result.handle); });
  }

  void transpose(const Expr& values, Size rows, Buffer& result) override {
    run("transpose", read_and_written(values),
        [&] { cpu::transpose(values, rows, result.handle); });
  }

  void scatter(const Expr& positions, DType type, Buffer& result) override {
    run("scatter", bytes_read(positions) + positions->length * size_of(type),
        [&] { cpu::scatter(positions, type, result.handle); });
  }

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
    run("swap_rows", 4 * a.middle_rows(0, count).bytes(type),
        [&] { cpu::swap_rows(type, a, pivots, count); });
  }

  void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) override {
    run("multiply_sparse", a.bytes() + b.bytes(a.type) + c.bytes(a.type),
        [&] { cpu::multiply_sparse(a, b, c); });
  }

  void weighted_gram(const WeightedGram& gram, const Buffer& result) override {
    run("sparse_gram", 2 * gram.by_rows.bytes(), [&] { cpu::weighted_gram(gram, result); });
  }

  void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                       ConjugateState& state) override {
    run("conjugate_steps", count * a.bytes(),
        [&] { cpu::conjugate_steps(a, vectors, count, state); });
  }

  NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                         const std::function<void()>& meanwhile) override {
    NewtonSums sums(0);
    run("newton", data.bytes(), [&] { sums = cpu::newton_pass(data, point); });
    if (meanwhile) meanwhile();
    return sums;
  }

  std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) override {
    return std::make_unique<TimedGradientPass>(stream_, data, chains);
  }

  std::unique_ptr<UserKernel> build_kernel(const KernelText& /*text*/) override {
    throw Error(
        ErrorKind::kDevice,
        "Device \"cpu\" cannot compile kernels. Choose a GPU from `gpu_devices()` as `device`, or "
        "install an OpenCL CPU driver, which is then listed there: PoCL on Linux (on Debian and "
        "Ubuntu, `apt install pocl-opencl-icd`), or Intel's CPU Runtime for OpenCL on Windows.");
  }

 private:
  template <class Work>
  void run(const char* name, Size bytes, const Work& work) {
    stream_.run(Activity::kKernel, name, bytes, work);
  }

  static Size bytes_read(const Expr& values) {
    return Profile::active() != nullptr ? Program(values).bytes_read() : 0;
  }

  static Size read_and_written(const Expr& values) {
    return bytes_read(values) + values->length * size_of(values->type);
  }

  static Size capacity(const DeviceInfo& info) {
    return info.memory > 0 ? info.memory : std::numeric_limits<Size>::max() / 4;
  }

  Stream stream_;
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
