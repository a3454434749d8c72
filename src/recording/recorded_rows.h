#pragma once

#include <array>
#include <memory>

#include "recording/graph.h"
#include "recording/row_function.h"

namespace gpubase::recording {

// A row's function as element-wise steps, which become the expressions of any device.
class RecordedRows final : public RowFunction {
 public:
  // Following an element takes a frame of the stack for each step of a recording.
  static constexpr Size kMostSteps = 4000;

  // From the recording of a few rows, whose input is a matrix with a column for each of the data
  // and then for each predictor. Null unless each row's result is the same formula of that row
  // alone.
  static std::unique_ptr<RecordedRows> of_rows(Term result, Size data, Size predictors);

  RecordedRows(Size data, Size predictors);

  std::vector<Expr> compute(Device& device, const std::vector<RowOperand>& operands, Size rows,
                            Size points, int order) override;

 private:
  struct Task {
    const Step* step;
    // Of the function's operands, or -1.
    Size argument;
    std::vector<std::size_t> operands{};
    // Whether more than one kernel needs it.
    bool is_shared = false;
    std::size_t last_user = 0;
  };

  struct Plan {
    std::vector<Task> tasks;
    std::vector<std::size_t> results;
  };

  std::vector<Term> results_up_to(int order);
  Plan plan_for(const std::vector<Term>& results);
  [[nodiscard]] Size argument_of(const Step& step) const;

  Graph graph_;
  Term predictors_;
  Term data_;
  Term value_;
  // By the order, and empty until they are needed.
  std::array<Plan, 3> plans_;
};

}  // namespace gpubase::recording
