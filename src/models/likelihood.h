#pragma once

#include <vector>

#include "array/matrix_view.h"
#include "exec/merge.h"
#include "models/family.h"
#include "runtime/device.h"

namespace gpubase {

// Rows by chains, for a gradient pass, in its type. It adds the offsets to the predictors, and
// writes the weighted derivatives by those. It may touch spare rows below the last, and so many
// chains as make a multiple.
struct ChainRows {
  static constexpr Size kSpareRows = 256;
  static constexpr Size kChainMultiple = 4;

  MatrixView offsets;
  MatrixView residuals;

  [[nodiscard]] bool are_given() const { return offsets.buffer != nullptr; }
  [[nodiscard]] ChainRows middle_rows(Size first, Size count) const {
    return {offsets.middle_rows(first, count), residuals.middle_rows(first, count)};
  }
};

// What passes for values and gradients add up.
enum class Summand : std::uint8_t {
  // It takes doubles.
  kLogLikelihood,
  // That of remainders.cl, which takes floats. Its states are in the place of `y`.
  kRemainder,
};

// Rows of a regression on a device, all in doubles or all in floats.
struct LikelihoodData {
  MatrixView x;
  // Whether a column of ones, which is not stored, comes before those of `x`.
  bool intercept = false;
  // Single columns. Without a buffer, the weights are all 1 and the offset all 0.
  MatrixView y;
  MatrixView weights;
  MatrixView offset;
  Family family = kLogistic;
  DType type = DType::kDouble;
  Summand summand = Summand::kLogLikelihood;
  ChainRows chain_rows{};

  [[nodiscard]] bool has_weights() const { return weights.buffer != nullptr; }
  [[nodiscard]] bool has_offset() const { return offset.buffer != nullptr; }
  [[nodiscard]] Size coefficients() const { return x.columns + (intercept ? 1 : 0); }
  [[nodiscard]] Size parameters() const { return coefficients() + family.shared_count; }
  [[nodiscard]] bool is_remainder() const { return summand == Summand::kRemainder; }
  // A point's log-likelihood, or its remainder's value and size.
  [[nodiscard]] Size values_of_point() const { return is_remainder() ? 2 : 1; }
  [[nodiscard]] Size bytes() const {
    const Size vectors = 1 + (has_weights() ? 1 : 0) + (has_offset() ? 1 : 0);
    return (x.columns + vectors) * x.rows * size_of(type);
  }
  [[nodiscard]] LikelihoodData middle_rows(Size first, Size count) const {
    return {x.middle_rows(first, count),
            intercept,
            y.middle_rows(first, count),
            weights.middle_rows(first, count),
            offset.middle_rows(first, count),
            family,
            type,
            summand,
            chain_rows.middle_rows(first, count)};
  }
};

// Where a pass on a device finds the points of all its chains, and leaves its sums.
struct PassLayout {
  Device* device = nullptr;
  SharedBuffer points;
  // Each of `row_groups` has `width` numbers.
  SharedBuffer partials;
  Size row_groups = 0;
  Size width = 0;
  // Chain by chain: the place of each parameter among the points, and for each result the first
  // and the number of the partial sums that it has in each group.
  std::vector<Size> parameters;
  std::vector<Size> results;
};

// The log-likelihood and its gradient at several points, from one read of the data.
class GradientPass {
 public:
  virtual ~GradientPass() = default;
  // `points` has a column of parameters for each of `count` chains. A column of `results` is the
  // gradient and then the point's values. Without points, it only prepares its kernel.
  virtual void run(int count, const double* points, double* results) = 0;

  // Null unless it can take its points from a GPU's memory. Then queue() takes the place of run().
  virtual const PassLayout* make_resident() { return nullptr; }
  virtual void queue() {}
};

// A Newton pass sees column j as `column * scale[j] + shift[j]`. The intercept counts as a column.
struct NewtonPoint {
  std::vector<double> scale;
  std::vector<double> shift;
  std::vector<double> coefficients;
  // Expand about a guess made from the response alone, as glm() does for its first step.
  bool from_response = false;
};

struct NewtonSums {
  // Less the baseline of families.cl.
  double log_likelihood = 0;
  double pearson = 0;
  std::vector<double> gradient;
  // The expected information, whole and by columns.
  std::vector<double> information;

  explicit NewtonSums(Size coefficients)
      : gradient(coefficients), information(coefficients * coefficients) {}

  void merge(NewtonSums other) {
    log_likelihood += other.log_likelihood;
    pearson += other.pearson;
    merge_each(gradient, std::move(other.gradient));
    merge_each(information, std::move(other.information));
  }

  // Passes compute the cross-product of the weighted columns with one more, which makes its last
  // row the gradient. This adds one element of its lower triangle.
  void add_product(Size row, Size column, double value) {
    const auto size = static_cast<Size>(gradient.size());
    if (row > size) return;
    if (column == size) {
      pearson += value;
    } else if (row == size) {
      gradient[column] += value;
    } else {
      information[row * size + column] = information[column * size + row] += value;
    }
  }
};

}  // namespace gpubase
