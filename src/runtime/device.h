#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "array/fold.h"
#include "array/matrix_view.h"
#include "array/program.h"
#include "array/summary.h"
#include "array/user_kernel.h"
#include "linalg/compressed.h"
#include "models/likelihood.h"
#include "runtime/device_info.h"
#include "runtime/host_block.h"

namespace gpubase {

// One Summary for each of `segments` equal runs of the expression: the columns of a matrix.
struct Reduction {
  Expr values;
  Statistic statistic;
  Size segments = 1;
};

// The host's memory as a buffer, which may begin a little before it.
struct View {
  // Null if the device cannot read it in place. Its end waits for the device.
  SharedBuffer buffer;
  Size first_byte = 0;
};

// Two buffers that take turns, so that one fills while the device works on the other.
class Inlet {
 public:
  virtual ~Inlet() = default;
  // Overwrites the block before the last. Its work must be over, or queued before the last call.
  virtual SharedBuffer load(const HostBlock& from) = 0;
};

// One device, and the few things that are worth tuning for it. Work is done in the order of the
// calls; a call that returns no values may return before its work is done.
class Backend {
 public:
  explicit Backend(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Backend() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  virtual MemoryPool& pool() = 0;
  virtual void wait() = 0;

  // Multiply-adds that the device surely does in a fraction of a second. Windows resets the driver
  // of a kernel that runs for two.
  [[nodiscard]] virtual double launch_work(DType type) const = 0;

  // For reading, and only during the host's call.
  virtual View view(const void* data, Size bytes) = 0;
  // Both convert on the host, and are done with the host's memory when they return.
  virtual void upload(Buffer& to, DType to_type, const HostBlock& from) = 0;
  virtual void download(const HostBlock& to, const Buffer& from, DType from_type, Size first) = 0;
  void upload(Buffer& to, DType to_type, const void* from, DType from_type, Size count) {
    upload(to, to_type, HostBlock::of_vector(from, from_type, count));
  }
  void download(void* to, DType to_type, const Buffer& from, DType from_type, Size first,
                Size count) {
    download(HostBlock::of_vector(to, to_type, count), from, from_type, first);
  }
  // For blocks of up to `length` elements.
  virtual std::unique_ptr<Inlet> open_inlet(DType type, Size length) = 0;

  // Writes from element `offset` of `result` on. At 0, that may be one of the expression's own
  // vectors of the same type.
  virtual void evaluate(const Expr& expression, Buffer& result, Size offset) = 0;
  void evaluate(const Expr& expression, Buffer& result) { evaluate(expression, result, 0); }
  // All the reductions are in flight together. The summaries follow their order.
  virtual std::vector<Summary> reduce(const std::vector<Reduction>& reductions) = 0;

  // These four take at least one element, and no host vector.
  virtual void fold(const Expr& values, Fold fold, const Axis& axis, Buffer& result) = 0;
  virtual void scan(const Expr& values, Fold fold, Buffer& result) = 0;
  virtual void transpose(const Expr& values, Size rows, Buffer& result) = 0;
  // Writes each element's own index at the position that it holds, if any, into integers or
  // indices that start as -1. Only with integers may positions repeat, and then the last one wins.
  virtual void scatter(const Expr& positions, DType type, Buffer& result) = 0;

  // a * b into `c`, which is not transposed. No extent is 0.
  virtual void multiply(DType type, const MatrixView& a, const MatrixView& b, const MatrixView& c,
                        Update update) = 0;
  void multiply(DType type, const MatrixView& a, const MatrixView& b, Buffer& result) {
    multiply(type, a, b, MatrixView::dense(result, a.rows, b.columns), {});
  }

  // These work in place. They return false, having done nothing, if the matrix is more than the
  // device takes in one step; linalg/factorise.cpp then splits it.
  // Gives L from the lower triangle. Where a pivot is not positive, the diagonal is NaN or the
  // integer in `status` gets its place, from 1.
  virtual bool cholesky(DType type, const MatrixView& a, const Buffer& status) = 0;
  virtual bool lu(DType type, const MatrixView& a, const Pivots& pivots) = 0;
  virtual bool solve_triangular(DType type, const Triangle& triangle, const MatrixView& b) = 0;
  virtual void swap_rows(DType type, const MatrixView& a, const Pivots& pivots, Size count) = 0;

  // a * b into `c`. Either may be transposed, and `c` is not empty.
  virtual void multiply_sparse(const Compressed& a, const MatrixView& b, const MatrixView& c) = 0;
  virtual void weighted_gram(const WeightedGram& gram, const Buffer& result) = 0;
  // Takes up to `count` steps.
  virtual void conjugate_steps(const Compressed& a, const ConjugateVectors& vectors, Size count,
                               ConjugateState& state) = 0;

  // Calls `meanwhile`, if there is one, when the device has its work.
  virtual NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point,
                                 const std::function<void()>& meanwhile) = 0;
  virtual std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) = 0;

  // Without an entry, the text is only compiled, and the result is null.
  virtual std::unique_ptr<UserKernel> build_kernel(const KernelText& text) = 0;

  // The source of each of the package's kernels that the device has used.
  [[nodiscard]] virtual std::vector<std::string> kernel_sources() const { return {}; }

 private:
  DeviceInfo info_;
};

}  // namespace gpubase
