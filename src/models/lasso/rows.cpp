#include "models/lasso/rows.h"

#include <algorithm>
#include <cmath>

#include "exec/pieces.h"
#include "models/backend.h"

namespace gpubase::lasso {
namespace {

// The matrices of rows by fits that a pass holds.
constexpr Size kWorkingMatrices = 6;
// A chunk of so many numbers stays in a CPU's caches between the two products of a pass.
constexpr Size kCpuNumbers = Size{1} << 21;
constexpr Size kLeastRows = 256;
// A product of its own costs as much as so many more columns in another one.
constexpr Size kColumnsOfRun = 8;
// A column is distant if so many rows of it are all within this share of their size.
constexpr Size kSampledRows = 16;
constexpr double kDistantShare = 1e-3;

// Null unless the design is just a matrix of doubles.
Expr plain_matrix(const Design& design) {
  if (design.terms.size() != 1 || design.terms.front().size() != 1) return nullptr;
  const Design::Part& part = design.terms.front().front();
  return !part.table && !part.is_constant && part.values->type == kDouble ? part.values : nullptr;
}

Size working_bytes(const Problem& problem) {
  return kWorkingMatrices * problem.fits * size_of(kDouble);
}

// The runs of columns that have a slope in some fit, or all columns if those are no gain.
std::vector<std::pair<Size, Size>> used_runs(const Matrix& slopes) {
  std::vector<std::pair<Size, Size>> runs;
  Size cost = 0;
  for (Size j = 0; j < slopes.rows(); ++j) {
    if ((slopes.row(j).array() == 0).all()) continue;
    const Size gap = runs.empty() ? kColumnsOfRun : j - runs.back().first - runs.back().second;
    if (gap >= kColumnsOfRun) runs.emplace_back(j, 0);
    runs.back().second = j + 1 - runs.back().first;
    cost += 1 + std::min(gap, kColumnsOfRun);
  }
  return cost < slopes.rows() ? runs : std::vector{std::pair<Size, Size>(0, slopes.rows())};
}

Array upload_part(Device& device, const Vector& values, Size first, Size count) {
  return store(device, host_vector(values.data() + first, kDouble, count));
}

}  // namespace

bool Rows::fits_whole(Device& device, const Problem& problem) {
  const Size matrix = problem.rows() * problem.columns() * size_of(kDouble);
  const Expr plain = plain_matrix(problem.design);
  if (problem.sparse || (plain && !plain->is_host_vector())) return true;
  return matrix <= device.pool().largest_block() &&
         matrix + problem.rows() * working_bytes(problem) <= device.pool().room();
}

Rows::Rows(Device& device, const Problem& problem, bool is_one_chunk)
    : device_(device),
      problem_(problem),
      shifts_(Vector::Zero(problem.columns())),
      late_shifts_(shifts_) {
  const Size rows = problem.rows();
  const Size row_bytes = problem.columns() * size_of(kDouble);
  const bool is_cpu = device.info().backend == "cpu";
  if (const Expr plain = plain_matrix(problem.design)) {
    if (is_cpu && plain->is_host_vector()) {
      in_place_ = device.view(plain->source.host, rows * row_bytes).buffer;
    } else if (!plain->is_host_vector() || is_one_chunk ||
               rows * row_bytes <=
                   std::min(device.pool().room() / 2, device.pool().largest_block())) {
      in_place_ = store(device, plain).buffer;
    }
  }
  const Size affordable = device.pool().scratch() / (2 * row_bytes + working_bytes(problem));
  const Size most = is_cpu
                        ? std::min(affordable, kCpuNumbers / (problem.columns() + 4 * problem.fits))
                        : affordable;
  chunk_rows_ = is_one_chunk ? rows : ceil_div(rows, ceil_div(rows, std::max(most, kLeastRows)));
  const Size chunks = ceil_div(rows, chunk_rows_);
  if (chunks == 1) resident_.resize(1);
  if (problem.sparse)
    sparse_ = std::make_unique<HostSparseStore>(
        download_sparse(*problem.sparse->device, problem.sparse->by_columns));
  if (problem.has_intercept) problem.sparse ? shift_sparse_columns() : shift_dense_columns();
  const Size chunk_bytes = chunk_rows_ * ((in_place_ && !shifts_early_ ? 0 : row_bytes) +
                                          (problem.fits + 3) * size_of(kDouble));
  if (chunks > 1) resident_.resize(std::min(chunks, device.pool().room() / 2 / chunk_bytes));
}

// Only a column that is mostly filled can be far from 0.
void Rows::shift_sparse_columns() {
  const HostSparse x = sparse();
  for (Size j = 0; j < problem_.columns(); ++j) {
    if (2 * Size{x.starts[j + 1] - x.starts[j]} <= problem_.rows()) continue;
    for (Size k = x.starts[j]; k < x.starts[j + 1] && shifts_[j] == 0; ++k)
      shifts_[j] = problem_.weights[x.indices[k]] > 0 ? x.values[k] : 0;
  }
  late_shifts_ = shifts_;
}

// A row of the matrix is near enough to the means, and makes a constant column exactly 0.
void Rows::shift_dense_columns() {
  Size row = 0;
  while (problem_.weights[row] == 0) ++row;
  const Chunk chunk = load(row / chunk_rows_ * chunk_rows_);
  std::vector<SparseIndex> chosen;
  for (; row < chunk.first + chunk.rows && chosen.size() < kSampledRows; ++row) {
    if (problem_.weights[row] > 0) chosen.push_back(static_cast<SparseIndex>(row - chunk.first));
  }
  const auto count = static_cast<Size>(chosen.size());
  const Expr numbers =
      store(device_, host_vector(chosen.data(), DType::kInteger, count)).expression();
  const Matrix sample =
      download_matrix(copy(device_, shifted_rows(chunk, cast(numbers, DType::kIndex))), count);
  shifts_ = sample.row(0).transpose();
  for (Size j = 0; j < problem_.columns(); ++j) {
    const double spread = (sample.col(j).array() - shifts_[j]).abs().maxCoeff();
    shifts_early_ |= (spread > 0 ? spread : 1) < kDistantShare * std::abs(shifts_[j]);
  }
  if (shifts_early_) return;
  late_shifts_ = shifts_;
  if (!resident_.empty()) resident_.front() = chunk;
}

// The chunk's elements in these rows, less what the chunk still has of the shifts.
Expr Rows::shifted_rows(const Chunk& chunk, const Expr& rows) const {
  const Size length = rows->length * problem_.columns();
  const Expr column = counter(length, {rows->length, 0});
  const Expr places = recycled(copy(device_, rows).expression(), length) +
                      column * index_scalar(chunk.x.stride) + index_scalar(chunk.x.offset);
  const Expr x =
      device_vector(chunk.owner, kDouble,
                    chunk.x.offset + chunk.x.stride * (problem_.columns() - 1) + chunk.rows);
  const Vector& shifts = chunk.is_shifted ? late_shifts_ : shifts_;
  return gather(x, places) - gather(upload_vector(device_, shifts).expression(), column);
}

Rows::Chunk Rows::load(Size first) const {
  const Size rows = std::min(chunk_rows_, problem_.rows() - first);
  Chunk chunk{first, rows, in_place_, {}, upload_part(device_, problem_.y, first, rows),
              {},    {},   {}};
  if (in_place_) {
    chunk.x =
        MatrixView::dense(*in_place_, problem_.rows(), problem_.columns()).middle_rows(first, rows);
  } else if (!problem_.sparse) {
    chunk.owner = problem_.design.expand(device_, first, rows).buffer;
    chunk.x = MatrixView::dense(*chunk.owner, rows, problem_.columns());
  }
  if (shifts_early_) {
    chunk.owner = copy(device_, shifted_rows(chunk, counter(rows))).buffer;
    chunk.x = MatrixView::dense(*chunk.owner, rows, problem_.columns());
    chunk.is_shifted = true;
  }
  if (problem_.offset.size() > 0) chunk.offset = upload_part(device_, problem_.offset, first, rows);
  const Expr folds =
      cast(store(device_, host_vector(&problem_.folds[first], DType::kInteger, rows)).expression(),
           DType::kIndex);
  chunk.held_places = copy(device_, counter(rows) + folds * index_scalar(rows));
  const Expr weights = upload_part(device_, problem_.weights, first, rows).expression();
  chunk.weights = copy(device_, recycled(weights, rows * problem_.fits));
  if (problem_.fits > 1)
    device_.arrays().put(chunk.held_places.expression(), copy(device_, scalar(0)).expression(),
                         *chunk.weights.buffer);
  return chunk;
}

void Rows::each_chunk(const std::function<void(const Chunk&)>& use) {
  std::size_t index = 0;
  for (Size first = 0; first < problem_.rows(); first += chunk_rows_, ++index) {
    pause_between_pieces(nullptr);
    if (index >= resident_.size()) {
      use(load(first));
      continue;
    }
    std::optional<Chunk>& chunk = resident_[index];
    if (!chunk) chunk = load(first);
    use(*chunk);
  }
}

Array Rows::predictors(const Chunk& chunk, const Matrix& coefficients) const {
  const Matrix slopes = coefficients.bottomRows(problem_.columns());
  const Vector intercepts =
      coefficients.row(0).transpose() - times(slopes.transpose(), late_shifts_);
  const Size length = chunk.rows * slopes.cols();
  Expr start =
      gather(upload_vector(device_, intercepts).expression(), counter(length, {chunk.rows, 0}));
  if (start->length != length || chunk.offset.buffer)
    start = start + (chunk.offset.buffer ? recycled(chunk.offset.expression(), length)
                                         : scalar(0, kDouble, length));
  Array eta = copy(device_, start);
  const Array right = upload_matrix(device_, slopes);
  for (const auto& [first, count] : used_runs(slopes)) {
    device_.linalg().multiply(
        kDouble, chunk.x.middle_columns(first, count),
        MatrixView::dense(*right.buffer, slopes.rows(), slopes.cols()).middle_rows(first, count),
        MatrixView::dense(*eta.buffer, chunk.rows, slopes.cols()), Update{1});
  }
  return eta;
}

void Rows::add_chunk(const Chunk& chunk, const Array& eta, bool wants_held_out, Pass& pass) const {
  const auto weighted = [&](families::Quantity quantity) {
    return operation("times_or_zero",
                     {chunk.weights.expression(),
                      find_quantity(problem_.family, quantity, eta, chunk.y).expression()});
  };
  const Size fits = problem_.fits;
  const Array scores = store(device_, weighted(families::SCORE));
  const Array products = allocate_array(device_, kDouble, problem_.columns() * fits);
  const MatrixView right = MatrixView::dense(*scores.buffer, chunk.rows, fits);
  const MatrixView result = MatrixView::dense(*products.buffer, problem_.columns(), fits);
  if (problem_.sparse) {
    multiply_sparse(device_, problem_.sparse->by_columns, right, result);
  } else {
    device_.linalg().multiply(kDouble, chunk.x.transpose(), right, result, {});
  }
  const std::vector<Summary> sums =
      device_.arrays().reduce({{scores.expression(), Statistic::kTotal, fits},
                               {weighted(families::HALF_DEVIANCE), Statistic::kTotal, fits}});
  const Matrix slopes = download_matrix(products, problem_.columns());
  for (Size k = 0; k < fits; ++k) {
    const double total = sums[k].total.value();
    pass.gradients(0, k) += total;
    pass.gradients.col(k).tail(problem_.columns()) += slopes.col(k) - total * late_shifts_;
    pass.deviances[k] +=
        sums[fits + k].missing != 0 ? std::nan("") : 2 * sums[fits + k].total.value();
  }
  if (wants_held_out) {
    pass.held_out.resize(problem_.rows());
    pass.held_out.segment(chunk.first, chunk.rows) =
        download_vector(device_, gather(eta.expression(), chunk.held_places.expression()));
  }
}

Rows::Pass Rows::empty_pass() const {
  return {Matrix::Zero(problem_.columns() + 1, problem_.fits), Vector::Zero(problem_.fits), {}, {}};
}

Rows::Pass Rows::pass_at(const Matrix& coefficients, bool wants_held_out) {
  Pass pass = empty_pass();
  each_chunk([&](const Chunk& chunk) {
    add_chunk(chunk, predictors(chunk, coefficients), wants_held_out, pass);
  });
  return pass;
}

Rows::Pass Rows::pass_with(const Matrix& predictors, bool wants_curvatures) {
  Pass pass = empty_pass();
  each_chunk([&](const Chunk& chunk) {
    Array eta = upload_matrix(device_, predictors);
    if (chunk.offset.buffer)
      eta = store(device_, eta.expression() + recycled(chunk.offset.expression(), eta.length));
    add_chunk(chunk, eta, true, pass);
    if (!wants_curvatures) return;
    const Array curvatures = find_quantity(problem_.family, families::CURVATURE, eta, chunk.y);
    pass.curvatures = download_matrix(
        store(device_,
              operation("times_or_zero", {chunk.weights.expression(), curvatures.expression()})),
        chunk.rows);
  });
  return pass;
}

// The rows of grams(), each times the root of its weight.
Array Rows::in_fold_order(const Chunk& chunk, const Buckets& folds, const Vector& extra,
                          const Vector& coefficients) const {
  const Size rows = chunk.rows;
  const Size length = rows * problem_.columns();
  const Expr order =
      cast(store(device_, host_vector(folds.items.data(), DType::kInteger, rows)).expression(),
           DType::kIndex);
  Expr weights = gather(chunk.weights.expression(), order);
  if (coefficients.size() > 0) {
    const Array eta = predictors(chunk, coefficients);
    const Array curvatures = find_quantity(problem_.family, families::CURVATURE, eta, chunk.y);
    weights = operation("times_or_zero", {weights, gather(curvatures.expression(), order)});
  }
  const Expr roots = copy(device_, operation("sqrt", {weights})).expression();
  Array all = allocate_array(device_, kDouble, length + 2 * rows);
  device_.arrays().evaluate(roots, *all.buffer);
  const Expr last = extra.size() > 0
                        ? gather(upload_part(device_, extra, chunk.first, rows).expression(), order)
                        : scalar(0);
  device_.arrays().evaluate(roots * last, *all.buffer, rows + length);

  if (device_.info().backend == "cpu") {
    // The interpreter would spend most of its time on the places.
    const auto* factors = static_cast<const double*>(roots->source.buffer->handle);
    run_ranges(problem_.columns(), ceil_div(kCpuNumbers / 64, rows), [&](Size first, Size count) {
      for (Size j = first; j < first + count; ++j) {
        const double* from = chunk.x.data<double>() + j * chunk.x.stride;
        double* to = static_cast<double*>(all.buffer->handle) + (j + 1) * rows;
        for (Size k = 0; k < rows; ++k)
          to[k] = (from[folds.items[k]] - late_shifts_[j]) * factors[k];
      }
    });
    return all;
  }
  device_.arrays().evaluate(shifted_rows(chunk, order) * recycled(roots, length), *all.buffer,
                            rows);
  return all;
}

std::vector<Matrix> Rows::grams(const Vector& extra, const Vector& coefficients) {
  const Size width = problem_.columns() + 2;
  std::vector<Array> sums(problem_.fits);
  for (Array& sum : sums) sum = copy(device_, scalar(0, kDouble, width * width));
  each_chunk([&](const Chunk& chunk) {
    const Buckets folds = bucket_by(&problem_.folds[chunk.first], chunk.rows, problem_.fits);
    const Array sorted = in_fold_order(chunk, folds, extra, coefficients);
    for (Size k = 0; k < problem_.fits; ++k) {
      const MatrixView own =
          MatrixView::dense(*sorted.buffer, chunk.rows, width)
              .middle_rows(folds.starts[k], folds.starts[k + 1] - folds.starts[k]);
      if (own.rows == 0) continue;
      pause_between_pieces(nullptr);
      device_.linalg().multiply(kDouble, own.transpose(), own,
                                MatrixView::dense(*sums[k].buffer, width, width), {1, true});
    }
  });
  std::vector<Matrix> found;
  for (const Array& sum : sums) {
    found.emplace_back(download_matrix(sum, width).selfadjointView<Eigen::Lower>());
    if (found.size() > 1) found.front() += found.back();
  }
  return found;
}

Matrix Rows::columns(const std::vector<SparseIndex>& chosen) {
  const Size rows = problem_.rows();
  const auto count = static_cast<Size>(chosen.size());
  Matrix found(rows, count);
  each_chunk([&](const Chunk& chunk) {
    if (device_.info().backend == "cpu") {
      run_tasks(count, [&](Size k) {
        std::copy_n(chunk.x.data<double>() + chosen[k] * rows, rows, found.col(k).data());
      });
      return;
    }
    const Expr numbers =
        store(device_, host_vector(chosen.data(), DType::kInteger, count)).expression();
    const Expr column = cast(gather(numbers, counter(rows * count, {rows, 0})), DType::kIndex);
    const Expr x = device_vector(chunk.owner, kDouble, rows * problem_.columns());
    const Array values =
        copy(device_, gather(x, column * index_scalar(rows) + counter(rows * count, {1, rows})));
    device_.download(found.data(), kDouble, *values.buffer, kDouble, 0, values.length);
  });
  for (Size k = 0; k < count; ++k) found.col(k).array() -= late_shifts_[chosen[k]];
  return found;
}

}  // namespace gpubase::lasso
