#pragma once

#include <vector>

#include "array/array.h"

namespace gpubase::recording {

// An argument of a RowFunction. It has either member.
struct RowOperand {
  // Doubles on the device: rows by points, or rows that all the points share.
  Expr by_row;
  // One number for all the rows: that of each point, or one for all of them.
  std::vector<double> by_point{};
};

// A function of one row's data and linear predictors, with its derivatives by the predictors.
class RowFunction {
 public:
  virtual ~RowFunction() = default;

  // The operands are the data and then the predictors. Each result is rows by points: the value,
  // then from order 1 on the first derivatives, and at order 2 the second ones. Those are the lower
  // triangle, row by row. A result that is 0 throughout may be a scalar.
  virtual std::vector<Expr> compute(Device& device, const std::vector<RowOperand>& operands,
                                    Size rows, Size points, int order) = 0;
};

// Rows by points, or a scalar of length 1 for a number that they all share.
Expr spread_operand(Device& device, const RowOperand& operand, Size rows, Size points);

}  // namespace gpubase::recording
