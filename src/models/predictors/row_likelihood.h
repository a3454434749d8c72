#pragma once

#include <memory>

#include "inference/objective.h"
#include "models/predictors/working_rows.h"
#include "recording/row_function.h"

namespace gpubase {

// So many working columns times so many coefficients. Predictors may share either.
struct Predictor {
  Size first_column;
  Size first_coefficient;
  Size width;
  // Its place among the vectors, or -1.
  Size offset;
  // Whether it is one coefficient, whose column is all ones.
  bool is_constant;
};

struct RowModel {
  WorkingDesign rows;
  // The first so many vectors are the function's data.
  Size responses;
  // Their place among the vectors, or -1.
  Size weights;
  std::vector<Predictor> predictors;
  Size coefficients;
};

// The weighted sum of a function of each row's response and linear predictors.
class RowLikelihood final : public Objective {
 public:
  RowLikelihood(Device& device, RowModel model, std::shared_ptr<recording::RowFunction> function);

  void values(Size count, const double* points, double* results) override;
  void gradients(int count, const double* points, double* results) override;
  Matrix hessian(const Vector& point) override;
  [[nodiscard]] Size hessian_cost(Size parameters) const override;

 private:
  using Chunk = WorkingRows::Chunk;
  using Points = Eigen::Map<const Matrix>;

  // As RowFunction::compute(), times the weights.
  std::vector<Expr> terms_of(const Chunk& chunk, const Points& points, int order);
  // A column for each point, of the gradient at order 1, and then the value.
  Matrix sum_over_rows(const Points& points, int order);
  void in_batches(Size count, const double* points, int order, double* results);

  RowModel model_;
  std::shared_ptr<recording::RowFunction> function_;
  Size chunk_rows_;
  Size most_points_;
  WorkingRows rows_;
};

}  // namespace gpubase
