#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/backends.h"
#include "runtime/error.h"

namespace gpubase::cpu {
namespace {

class CpuArrays final : public ArrayBackend {
 public:
  CpuArrays(const Stream& stream, MemoryPool& pool) : stream_(stream), pool_(pool) {}

  void evaluate(const Expr& expression, Buffer& result, Size offset) override {
    void* start = static_cast<std::byte*>(result.handle) + offset * size_of(expression->type);
    stream_.run(Activity::kKernel, "evaluate", read_and_written(expression),
                [&] { cpu::evaluate(expression, start); });
  }

  std::vector<Summary> reduce(const std::vector<Reduction>& reductions) override {
    Size bytes = 0;
    for (const Reduction& reduction : reductions) bytes += bytes_read(reduction.values);
    std::vector<Summary> summaries;
    stream_.run(Activity::kKernel, "reduce", bytes, [&] { summaries = cpu::reduce(reductions); });
    return summaries;
  }

  void fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) override {
    const Size written = axis.inner * axis.outer * size_of(result_type(fold, values->type));
    stream_.run(Activity::kKernel, "fold", bytes_read(values) + written,
                [&] { cpu::fold(values, fold, axis, result.handle); });
  }

  void scan(const Expr& values, Fold fold, Buffer& result) override {
    stream_.run(Activity::kKernel, "scan", read_and_written(values),
                [&] { cpu::scan(values, fold, result.handle); });
  }

  void transpose(const Expr& values, Size rows, Buffer& result) override {
    stream_.run(Activity::kKernel, "transpose", read_and_written(values),
                [&] { cpu::transpose(values, rows, result.handle); });
  }

  void scatter(const Expr& positions, DType type, Buffer& result) override {
    stream_.run(Activity::kKernel, "scatter",
                bytes_read(positions) + positions->length * size_of(type),
                [&] { cpu::scatter(positions, type, result.handle); });
  }

  Expr true_positions(const Expr& mask, bool keeps_missing) override {
    Expr found;
    stream_.run(Activity::kKernel, "true_positions", 2 * bytes_read(mask),
                [&] { found = cpu::true_positions(mask, keeps_missing, pool_); });
    return found;
  }

  void put(const Expr& positions, const Expr& values, Buffer& result) override {
    stream_.run(Activity::kKernel, "put",
                bytes_read(positions) + 2 * positions->length * size_of(values->type),
                [&] { cpu::put(positions, values, result.handle); });
  }

  void select(const Runs& runs, Size rank, Buffer& result) override {
    stream_.run(Activity::kKernel, "select", bytes_of(runs),
                [&] { cpu::select(runs, rank, result.handle); });
  }

  void sort_greatest(const Runs& runs, Size count, Buffer& result) override {
    stream_.run(Activity::kKernel, "sort_greatest",
                runs.count * (runs.length + count) * size_of(runs.type),
                [&] { cpu::sort_greatest(runs, count, result.handle); });
  }

  bool distances(DistanceMetric metric, DType type, const MatrixView& matrix,
                 Buffer& result) override {
    const Size written = matrix.rows * (matrix.rows - 1) / 2 * size_of(type);
    return stream_.run(Activity::kKernel, "distances", matrix.bytes(type) + written,
                       [&] { cpu::distances(metric, type, matrix, result.handle); });
  }

  bool scan_runs(const Expr& values, Fold fold, Size length, Buffer& result) override {
    // One thread takes a whole run, which must not keep Ctrl-C waiting.
    constexpr Size kLongestRun = Size{1} << 22;
    return length <= kLongestRun &&
           stream_.run(Activity::kKernel, "scan_runs", read_and_written(values),
                       [&] { cpu::scan_runs(values, fold, length, result.handle); });
  }

  Sorted sort(const Runs& runs, Direction direction, bool with_order) override {
    const Size length = runs.length * runs.count;
    Sorted sorted{pool_.allocate(bytes_of(runs)),
                  with_order ? pool_.allocate(length * size_of(DType::kInteger)) : nullptr};
    stream_.run(Activity::kKernel, "sort", 2 * bytes_of(runs), [&] {
      cpu::sort(runs, direction, pool_, sorted.values->handle,
                with_order ? integers(*sorted.order) : nullptr);
    });
    return sorted;
  }

  Census sift(const Runs& values, double low, double high, Buffer& kept, Size room) override {
    Census census;
    stream_.run(Activity::kKernel, "sift", bytes_of(values),
                [&] { census = cpu::sift(values, low, high, kept.handle, room); });
    return census;
  }

  void search(const Expr& values, const Runs& sorted, bool counts_equal, Buffer& result) override {
    stream_.run(Activity::kKernel, "search", bytes_read(values) + bytes_of(sorted),
                [&] { cpu::search(values, sorted, counts_equal, integers(result)); });
  }

  void match(const Runs& values, const Runs& table, Buffer& result) override {
    stream_.run(Activity::kKernel, "match", bytes_of(values) + bytes_of(table),
                [&] { cpu::match(values, table, pool_, integers(result)); });
  }

  std::optional<Size> unique(const Runs& values, Buffer& result) override {
    Size count = 0;
    stream_.run(Activity::kKernel, "unique", bytes_of(values),
                [&] { count = cpu::unique(values, result.handle); });
    return count;
  }

  void count_by_group(const Groups& groups, Buffer& result) override {
    stream_.run(Activity::kKernel, "count_by_group", groups.length * size_of(DType::kInteger),
                [&] { cpu::count_by_group(groups, integers(result)); });
  }

  bool fold_by_group(const Runs& columns, Fold fold, const Groups& groups,
                     Buffer& result) override {
    return stream_.run(Activity::kKernel, "fold_by_group", bytes_of(columns),
                       [&] { cpu::fold_by_group(columns, fold, groups, result.handle); });
  }

  std::unique_ptr<UserKernel> build_kernel(const KernelText& /*text*/) override {
    throw Error(
        ErrorKind::kDevice,
        "Device \"cpu\" cannot compile kernels. Choose a GPU from `gpu_devices()` as `device`, or "
        "install an OpenCL CPU driver, which is then listed there: PoCL on Linux (on Debian and "
        "Ubuntu, `apt install pocl-opencl-icd`), or Intel's CPU Runtime for OpenCL on Windows.");
  }

 private:
  static Size bytes_read(const Expr& values) {
    return Profile::active() != nullptr ? Program(values).bytes_read() : 0;
  }

  static Size read_and_written(const Expr& values) {
    return bytes_read(values) + values->length * size_of(values->type);
  }

  static Size bytes_of(const Runs& runs) { return runs.count * runs.length * size_of(runs.type); }

  static std::int32_t* integers(Buffer& buffer) {
    return static_cast<std::int32_t*>(buffer.handle);
  }

  const Stream& stream_;
  MemoryPool& pool_;
};

}  // namespace

std::unique_ptr<ArrayBackend> make_array_backend(const Stream& stream, MemoryPool& pool) {
  return std::make_unique<CpuArrays>(stream, pool);
}

}  // namespace gpubase::cpu
