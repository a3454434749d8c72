#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/device_info.h"
#include "core/likelihood.h"
#include "core/matrix_view.h"
#include "core/program.h"
#include "core/summary.h"

namespace gpubase {

// One Summary for each of `segments` equal runs of the expression: the columns of a matrix.
struct Reduction {
  Expr values;
  Statistic statistic;
  Size segments = 1;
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

  // The host's memory itself as a buffer, or nullptr if the device cannot work on it in place.
  virtual SharedBuffer view(const void* data, Size bytes) = 0;
  // Both convert on the host, and are done with the host's memory when they return.
  virtual void upload(Buffer& to, DType to_type, const void* from, DType from_type, Size count) = 0;
  virtual void download(void* to, DType to_type, const Buffer& from, DType from_type, Size first,
                        Size count) = 0;

  // `result` may be one of the expression's own vectors of the same type.
  virtual void evaluate(const Expr& expression, Buffer& result) = 0;
  // All the reductions are in flight together. The summaries follow their order.
  virtual std::vector<Summary> reduce(const std::vector<Reduction>& reductions) = 0;

  // Writes a * b into `result`, densely by columns. No side is 0.
  virtual void multiply(DType type, const MatrixView& a, const MatrixView& b, Buffer& result) = 0;

  virtual NewtonSums newton_pass(const LikelihoodData& data, const NewtonPoint& point) = 0;
  virtual std::unique_ptr<GradientPass> gradient_pass(const LikelihoodData& data, int chains) = 0;

  // The source of every kernel that the device has used.
  [[nodiscard]] virtual std::vector<std::string> kernel_sources() const { return {}; }

 private:
  DeviceInfo info_;
};

}  // namespace gpubase
