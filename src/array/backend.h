#pragma once

#include <memory>
#include <optional>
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

// `count` runs of `length` numbers, one after another. Neither number is 0.
struct Runs {
  const Buffer* buffer;
  DType type;
  Size length;
  Size count = 1;
};

struct Direction {
  bool is_descending = false;
  bool has_missing_first = false;
};

// `order` is null unless it was asked for. It has each value's place in its run, from 1.
struct Sorted {
  SharedBuffer values;
  SharedBuffer order;
};

// How many values lie where, beside two limits. Missing ones count nowhere, and none counts twice.
struct Census {
  Size below = 0;
  Size at_low = 0;
  Size between = 0;
  Size at_high = 0;
};

// An integer code for each of `length` rows. One outside the `count` from `first` on is in no
// group.
struct Groups {
  const Buffer* codes;
  Size length;
  std::int32_t first;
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
  // As true_positions(). Null where a scan and a scatter are as good.
  virtual Expr true_positions(const Expr& /*mask*/, bool /*keeps_missing*/) { return nullptr; }
  // Writes the stored `values`, recycled, at positions that are distinct and inside `result`.
  virtual void put(const Expr& positions, const Expr& values, Buffer& result) = 0;
  // The value in each run of reals that has this rank from 0. NaN ranks last.
  virtual void select(const Runs& runs, Size rank, Buffer& result) = 0;
  // The `count` values of each run that rank last, from the last down.
  virtual void sort_greatest(const Runs& runs, Size count, Buffer& result) = 0;
  // Between all pairs of rows of a finite matrix, in the order of dist(). False where a fold over
  // the pairs is as good.
  virtual bool distances(DistanceMetric /*metric*/, DType /*type*/, const MatrixView& /*matrix*/,
                         Buffer& /*result*/) {
    return false;
  }

  // The scan of each run of `length` by itself. False where a scan() of each is as good.
  virtual bool scan_runs(const Expr& values, Fold fold, Size length, Buffer& result) = 0;

  // The next take from 1 to 2^31 - 1 doubles, floats, integers or logicals.
  // A stable sort of each run. A device may decline several runs, by giving no values.
  virtual Sorted sort(const Runs& runs, Direction direction, bool with_order) = 0;
  // Writes the values between the limits to `kept`, in any order, unless they are more than `room`.
  virtual Census sift(const Runs& values, double low, double high, Buffer& kept, Size room) = 0;
  // For each value, how many of `sorted` are below it, or with `counts_equal` not above it.
  virtual void search(const Expr& values, const Runs& sorted, bool counts_equal,
                      Buffer& result) = 0;
  // As R's match().
  virtual void match(const Runs& values, const Runs& table, Buffer& result) = 0;
  // As R's unique(), into room for all the values. Gives their number, or none where match() is as
  // good.
  virtual std::optional<Size> unique(const Runs& /*values*/, Buffer& /*result*/) {
    return std::nullopt;
  }
  virtual void count_by_group(const Groups& groups, Buffer& result) = 0;
  // Each column's sum, least or greatest by group, with the same bits on every call. A sum of
  // integers that does not fit is NA. A device may decline all but sums, by returning false.
  virtual bool fold_by_group(const Runs& columns, Fold fold, const Groups& groups,
                             Buffer& result) = 0;

  // Without an entry, the text is only compiled, and the result is null.
  virtual std::unique_ptr<UserKernel> build_kernel(const KernelText& text) = 0;
};

}  // namespace gpubase
