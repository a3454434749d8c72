#include "models/predictors/row_likelihood.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "linalg/backend.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

using recording::RowOperand;

// The numbers that a function may hold for each row, beside some for each predictor.
constexpr Size kIntermediates = 24;
constexpr Size kIntermediatesOfPredictor = 8;
// Vectors of this length stay in a CPU's caches, and still give many threads their shares.
constexpr Size kCpuLength = Size{1} << 18;
constexpr Size kLeastLength = 256;
constexpr Size kMostPoints = 256;
// A row's function takes about as long as so many of a Hessian's multiply-adds.
constexpr Size kWorkOfRow = 800;

// The most elements in a vector, if `further` more vectors exist beside those of the function.
Size longest_vector(Device& device, const RowModel& model, Size further) {
  const Size vectors = kIntermediates + further +
                       kIntermediatesOfPredictor * static_cast<Size>(model.predictors.size());
  const Size affordable = device.pool().scratch() / size_of(kDouble) / vectors;
  return std::max(kLeastLength,
                  device.info().backend == "cpu" ? std::min(affordable, kCpuLength) : affordable);
}

Size rows_of_chunk(Device& device, const RowModel& model) {
  const Matrix& rotation = model.rows.rotation;
  const Size rows = model.rows.design.rows;
  const Size most = longest_vector(device, model, rotation.rows() + 2 * rotation.cols());
  return ceil_div(rows, ceil_div(rows, most));
}

bool is_zero(const Expr& values) { return values->is_scalar() && values->scalar == 0; }

}  // namespace

RowLikelihood::RowLikelihood(Device& device, RowModel model,
                             std::shared_ptr<recording::RowFunction> function)
    : model_(std::move(model)),
      function_(std::move(function)),
      chunk_rows_(rows_of_chunk(device, model_)),
      most_points_(
          std::clamp<Size>(longest_vector(device, model_, 0) / chunk_rows_, 1, kMostPoints)),
      rows_(device, std::move(model_.rows), chunk_rows_) {}

std::vector<Expr> RowLikelihood::terms_of(const Chunk& chunk, const Points& points, int order) {
  Device& device = rows_.device();
  const Size count = points.cols();
  const Size length = chunk.rows * count;
  const auto spread = [&](Size vector) {
    return spread_operand(device, RowOperand{chunk.vectors[vector]}, chunk.rows, count);
  };
  const auto varies = [](const Predictor& predictor) { return !predictor.is_constant; };
  const std::vector<Predictor>& predictors = model_.predictors;

  // One product reads the design for all the predictors and points.
  Matrix factors = Matrix::Zero(
      rows_.width(), count * std::count_if(predictors.begin(), predictors.end(), varies));
  const Array products = allocate_array(device, kDouble, chunk.rows * factors.cols());
  std::vector<RowOperand> operands;
  operands.reserve(model_.responses + predictors.size());
  for (Size k = 0; k < model_.responses; ++k) operands.push_back({chunk.vectors[k]});
  Size done = 0;
  for (const Predictor& predictor : predictors) {
    const Matrix own = points.middleRows(predictor.first_coefficient, predictor.width);
    if (predictor.is_constant) {
      operands.push_back({nullptr, from_eigen(own)});
      continue;
    }
    factors.block(predictor.first_column, done * count, predictor.width, count) = own;
    const Expr product = slice(products.expression(), done++ * length, length);
    operands.push_back({product + (predictor.offset >= 0 ? spread(predictor.offset) : scalar(0))});
  }
  if (done > 0) {
    const Array right = upload_matrix(device, factors);
    device.linalg().multiply(kDouble, chunk.columns(0, rows_.width()),
                             MatrixView::dense(*right.buffer, factors.rows(), factors.cols()),
                             *products.buffer);
  }

  std::vector<Expr> terms = function_->compute(device, operands, chunk.rows, count, order);
  for (Expr& term : terms) {
    if (model_.weights >= 0 && !is_zero(term))
      term = operation("times_or_zero", {spread(model_.weights), term});
  }
  return terms;
}

Matrix RowLikelihood::sum_over_rows(const Points& points, int order) {
  Device& device = rows_.device();
  const Size count = points.cols();
  const Size slopes = order * static_cast<Size>(model_.predictors.size());
  const Array products = allocate_array(device, kDouble, rows_.width() * slopes * count);
  std::vector<Summary> totals(count);
  Update update;
  rows_.each_chunk([&](const Chunk& chunk) {
    const std::vector<Expr> terms = terms_of(chunk, points, order);
    if (slopes > 0) {
      const Array scores = allocate_array(device, kDouble, chunk.rows * count * slopes);
      for (Size k = 0; k < slopes; ++k)
        device.arrays().evaluate(terms[1 + k], *scores.buffer, k * chunk.rows * count);
      device.linalg().multiply(kDouble, chunk.columns(0, rows_.width()).transpose(),
                               MatrixView::dense(*scores.buffer, chunk.rows, slopes * count),
                               MatrixView::dense(*products.buffer, rows_.width(), slopes * count),
                               std::exchange(update, update.continued()));
    }
    const std::vector<Summary> found =
        device.arrays().reduce({{terms.front(), Statistic::kTotal, count}});
    for (Size k = 0; k < count; ++k) totals[k].merge(found[k]);
  });

  Matrix sums = Matrix::Zero(order * model_.coefficients + 1, count);
  const Matrix by_column = download_matrix(products, rows_.width());
  for (Size k = 0; k < slopes; ++k) {
    const Predictor& predictor = model_.predictors[k];
    sums.middleRows(predictor.first_coefficient, predictor.width) +=
        by_column.block(predictor.first_column, k * count, predictor.width, count);
  }
  for (Size k = 0; k < count; ++k) {
    sums(sums.rows() - 1, k) =
        totals[k].missing != 0 ? std::numeric_limits<double>::quiet_NaN() : totals[k].total.value();
  }
  return sums;
}

void RowLikelihood::in_batches(Size count, const double* points, int order, double* results) {
  for (Size first = 0; first < count; first += most_points_) {
    if (first > 0) host().poll_interrupt();
    const Matrix sums = sum_over_rows({points + first * model_.coefficients, model_.coefficients,
                                       std::min(most_points_, count - first)},
                                      order);
    results = std::copy_n(sums.data(), sums.size(), results);
  }
}

void RowLikelihood::values(Size count, const double* points, double* results) {
  in_batches(count, points, 0, results);
}

void RowLikelihood::gradients(int count, const double* points, double* results) {
  in_batches(count, points, 1, results);
}

// Each pair of predictors adds a weighted cross-product to one half, and its transpose to the
// other.
Matrix RowLikelihood::hessian(const Vector& point) {
  Device& device = rows_.device();
  const std::vector<Predictor>& predictors = model_.predictors;
  const Size size = model_.coefficients;
  const Array half = copy(device, scalar(0, kDouble, size * size));
  rows_.each_chunk([&](const Chunk& chunk) {
    const std::vector<Expr> terms = terms_of(chunk, {point.data(), size, 1}, 2);
    const Array scaled = allocate_array(device, kDouble, chunk.x.length);
    auto term = terms.begin() + 1 + static_cast<Size>(predictors.size());
    for (std::size_t k = 0; k < predictors.size(); ++k) {
      for (std::size_t l = 0; l <= k; ++l, ++term) {
        const bool is_wider = predictors[k].width > predictors[l].width;
        const Predictor& wide = predictors[is_wider ? k : l];
        const Predictor& narrow = predictors[is_wider ? l : k];
        if (is_zero(*term) || narrow.width == 0) continue;
        host().poll_interrupt();
        const Array factors = copy(device, k == l ? *term * scalar(0.5) : *term);
        chunk.scale_columns(narrow.first_column, narrow.width, factors.expression(),
                            *scaled.buffer);
        device.linalg().multiply(
            kDouble, chunk.columns(wide.first_column, wide.width).transpose(),
            MatrixView::dense(*scaled.buffer, chunk.rows, narrow.width),
            MatrixView::dense(*half.buffer, size, size)
                .block(wide.first_coefficient, narrow.first_coefficient, wide.width, narrow.width),
            Update{1});
      }
    }
  });
  const Matrix found = download_matrix(half, size);
  return found + found.transpose();
}

Size RowLikelihood::hessian_cost(Size parameters) const {
  return 2 + parameters * parameters / (kWorkOfRow + 16 * parameters);
}

}  // namespace gpubase
