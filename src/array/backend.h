#pragma once

#include <memory>
#include <vector>

#include "array/fold.h"
#include "array/matrix_view.h"
#include "array/program.h"
#include "array/summary.h"
#include "array/user_kernel.h"
#include "runtime/device.h"

namespace gpubase {

// One Summary for each of `segments` equal runs of the expression: the columns of a matrix.
struct Reduction {
  Expr values;
  Statistic statistic;
  Size segments = 1;
};

// `count` runs of `length` doubles or floats, one after another. Neither number is 0.
struct Runs {
  const Buffer* buffer;
  DType type;
  Size length;
  Size count;
};

enum class DistanceMetric : std::uint8_t { kEuclidean, kMaximum, kManhattan };

// What a device does with an expression.
class ArrayBackend {
 public:
  virtual ~ArrayBackend() = default;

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
  // Writes the stored `values`, recycled, at positions that are distinct and inside `result`.
  virtual void put(const Expr& positions, const Expr& values, Buffer& result) = 0;
  // The value in each run that has this rank from 0. NaN ranks last.
  virtual void select(const Runs& runs, Size rank, Buffer& result) = 0;
  // The `count` values of each run that rank last, from the last down.
  virtual void sort_greatest(const Runs& runs, Size count, Buffer& result) = 0;
  // Between all pairs of rows of a finite matrix, in the order of dist(). False where a fold over
  // the pairs is as good.
  virtual bool distances(DistanceMetric /*metric*/, DType /*type*/, const MatrixView& /*matrix*/,
                         Buffer& /*result*/) {
    return false;
  }

  // Each run's sums by the `groups` of its elements, which are from 1 to `count`. False where
  // sorting them and folding is as good.
  virtual bool sum_by_group(const Runs& /*columns*/, const std::int32_t* /*groups*/, Size /*count*/,
                            Buffer& /*result*/) {
    return false;
  }

  // Without an entry, the text is only compiled, and the result is null.
  virtual std::unique_ptr<UserKernel> build_kernel(const KernelText& text) = 0;
};

}  // namespace gpubase
