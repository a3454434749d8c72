#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "array/expression.h"

// Sums over rows of a formula in a point's numbers: the products of tall matrices with some of
// them, element-wise operations, and transposed products, all in one read of the rows.
namespace gpubase {

// One value for each row. A source is a stored vector, or a matrix of doubles by columns.
struct RowStep {
  enum class Kind : std::uint8_t {
    kVector,   // its source
    kNumber,   // the point's number at `first`
    kLookup,   // that at `first` plus the integer in its source, which is below `count`
    kProduct,  // the `count` columns of its source, times the numbers from `first` on
    kOperation,
  };

  Kind kind;
  int source = -1;
  Size first = 0;
  Size count = 1;
  const Op* op = nullptr;
  // Earlier steps.
  std::array<int, kMostOperands> operands{};
};

// `count` sums of a step of doubles.
struct RowSum {
  enum class Kind : std::uint8_t {
    kTotal,
    kByColumn,  // weighted by each column of its source
    kByGroup,   // of the rows where its source has each integer from 0 on
  };

  Kind kind;
  int step;
  int source = -1;
  Size count = 1;
};

struct RowFormula {
  // Beyond these, products of all points together are quicker, and the sums leave the registers.
  static constexpr Size kMostNumbers = 256;
  static constexpr Size kMostSums = 80;
  static constexpr Size kMostSteps = 1024;

  Size rows = 0;
  // Those of one point.
  Size numbers = 0;
  std::vector<DType> source_types;
  std::vector<RowStep> steps;
  std::vector<RowSum> sums;

  [[nodiscard]] Size sum_count() const {
    Size count = 0;
    for (const RowSum& sum : sums) count += sum.count;
    return count;
  }
};

class RowPass {
 public:
  virtual ~RowPass() = default;
  // `numbers` has those of one point after another, and so have the sums. A point's bits do not
  // depend on the others. No operation gives a warning.
  virtual std::vector<double> run(const std::vector<Expr>& sources,
                                  const std::vector<double>& numbers) = 0;
};

}  // namespace gpubase
