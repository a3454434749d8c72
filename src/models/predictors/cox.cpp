#include "models/predictors/cox.h"

#include <cmath>
#include <limits>
#include <utility>

#include "array/groups.h"
#include "exec/pieces.h"
#include "linalg/backend.h"
#include "runtime/error.h"

namespace gpubase {
namespace {

enum Vectors : std::uint8_t { kWeights, kOffset, kEventWeights, kExits, kEntries };

// A product of shares stands in for a sum of logarithms, until it is this small.
constexpr double kLeastProduct = 1e-200;
constexpr Size kTaskTimes = 128;

// The design, its rotation, and its columns times the risks are all held at once.
Size whole_rows(Device& device, const WorkingDesign& rows) {
  const Size matrix = rows.design.rows * rows.rotation.cols() * size_of(kDouble);
  MemoryPool& pool = device.pool();
  if (3 * matrix > pool.capacity() || matrix > pool.largest_block()) {
    throw Error(ErrorKind::kMemory, "A Cox model's rows must stay on one device. They need " +
                                        format_bytes(3 * matrix) + ", which " +
                                        in_quotes(device.info().id) + " does not have.");
  }
  return rows.design.rows;
}

}  // namespace

PartialLikelihood::PartialLikelihood(Device& device, const WorkingDesign& rows, EventTimes times)
    : rows_(device, rows, whole_rows(device, rows)), times_(std::move(times)) {
  rows_.each_chunk([&](const Chunk& chunk) {
    const auto codes = [&](Vectors which) {
      return store(device, cast(chunk.vectors[which], DType::kInteger)).expression();
    };
    exits_ = codes(kExits);
    if (chunk.vectors.size() > kEntries) entries_ = codes(kEntries);
  });
}

std::pair<Matrix, Matrix> PartialLikelihood::sum_over_sets(const Expr& columns) {
  Device& device = rows_.device();
  const Size times = time_count();
  const auto by_code = [&](const Expr& codes, Size count) {
    return download_matrix(
        store(device, fold_by_group(device, columns, Fold::kSum, codes, 0, count)), count);
  };
  const Matrix leaving = by_code(exits_, 2 * times);
  const Matrix entering = entries_ ? by_code(entries_, times) : Matrix();
  Matrix all(times, leaving.cols());
  Matrix tied(times, leaving.cols());
  run_tasks(leaving.cols(), [&](Size j) {
    KahanSum sum;
    for (Size t = times - 1; t >= 0; --t) {
      if (entries_) sum.add(-entering(t, j));
      sum.add(leaving(2 * t, j));
      sum.add(tied(t, j) = leaving(2 * t + 1, j));
      all(t, j) = sum.value();
      if (times_.starts_stratum[t] != 0) sum = {};
    }
  });
  return {std::move(all), std::move(tied)};
}

void PartialLikelihood::add_denominators(const Vector& tied_totals, RiskSets& sets) const {
  const Size times = time_count();
  for (Vector* sums :
       {&sets.hazards, &sets.tied_hazards, &sets.squares, &sets.mixed_squares, &sets.tied_squares})
    sums->resize(times);
  std::vector<KahanSum> logarithms(ceil_div(times, kTaskTimes));
  run_ranges(times, kTaskTimes, [&](Size first, Size count) {
    for (Size t = first; t < first + count; ++t) {
      const double turns = times_.is_efron ? times_.events[t] : 1;
      const double share = tied_totals[t] / sets.totals[t];
      const double weight = times_.weights[t] / turns;
      double hazard = 1, tied_hazard = 0, square = 1, mixed_square = 0, tied_square = 0;
      double logarithm = turns * std::log(sets.totals[t]);
      double product = 1;
      for (Size turn = 1; turn < static_cast<Size>(turns); ++turn) {
        const double gone = static_cast<double>(turn) * (1 / turns);
        const double inverse = 1 / (1 - gone * share);
        hazard += inverse;
        tied_hazard += gone * inverse;
        square += inverse * inverse;
        mixed_square += gone * inverse * inverse;
        tied_square += gone * inverse * gone * inverse;
        product *= 1 - gone * share;
        if (product < kLeastProduct) logarithm += std::log(std::exchange(product, 1));
      }
      if (turns > 1) logarithm += std::log(product);
      logarithms[first / kTaskTimes].add(weight * logarithm);
      sets.hazards[t] = weight * hazard;
      sets.tied_hazards[t] = weight * tied_hazard;
      sets.squares[t] = weight * square;
      sets.mixed_squares[t] = weight * mixed_square;
      sets.tied_squares[t] = weight * tied_square;
    }
  });
  KahanSum all;
  for (const KahanSum& part : logarithms) all.add(part.value());
  sets.log_denominators = all.value();
}

PartialLikelihood::State PartialLikelihood::state_at(const Chunk& chunk, const double* point) {
  Device& device = rows_.device();
  Expr eta = chunk.vectors[kOffset];
  if (size() > 0) {
    const Array coefficients = store(device, host_vector(point, kDouble, size()));
    const Array product = allocate_array(device, kDouble, chunk.rows);
    device.linalg().multiply(kDouble, chunk.columns(1, size()),
                             MatrixView::dense(*coefficients.buffer, size(), 1), *product.buffer);
    eta = eta + product.expression();
  }
  const Expr risks = operation("times_or_zero", {chunk.vectors[kWeights], operation("exp", {eta})});
  State state{store(device, risks).expression(), {}, 0};
  const auto [totals, tied_totals] = sum_over_sets(state.risks);
  state.sets.totals = totals;
  add_denominators(tied_totals, state.sets);
  const Summary numerators =
      device.arrays().reduce({{chunk.vectors[kEventWeights] * eta, Statistic::kTotal}}).front();
  state.value = numerators.total.value() - state.sets.log_denominators;
  // A set whose risks have all underflowed is no gain.
  if (numerators.missing != 0 || !std::isfinite(state.value))
    state.value = std::numeric_limits<double>::quiet_NaN();
  return state;
}

Vector PartialLikelihood::by_exit(const Vector& steps, const Vector& tied_steps,
                                  const Vector& totals) const {
  Vector sums = Vector::Zero(2 * time_count() + 1);
  KahanSum running;
  for (Size t = 0; t < time_count(); ++t) {
    if (times_.starts_stratum[t] != 0) running = {};
    running.add(steps[t] / totals[t]);
    sums[2 * t] = running.value();
    sums[2 * t + 1] = running.value() - tied_steps[t] / totals[t];
  }
  return sums;
}

Expr PartialLikelihood::expected_events(const State& state) {
  const RiskSets& sets = state.sets;
  const Expr table =
      upload_matrix(rows_.device(), by_exit(sets.hazards, sets.tied_hazards, sets.totals))
          .expression();
  const Expr exposure = gather(table, cast(exits_, DType::kIndex));
  if (!entries_) return state.risks * exposure;
  return state.risks * (exposure - gather(table, cast(entries_, DType::kIndex) * index_scalar(2)));
}

void PartialLikelihood::add_means(const Chunk& chunk, State& state, const Array& scratch) {
  RiskSets& sets = state.sets;
  chunk.scale_columns(1, size(), state.risks, *scratch.buffer);
  std::tie(sets.means, sets.tied_means) = sum_over_sets(scratch.expression());
  run_tasks(size(), [&](Size j) {
    sets.means.col(j).array() /= sets.totals.array();
    sets.tied_means.col(j).array() /= sets.totals.array();
  });
}

void PartialLikelihood::values(Size count, const double* points, double* results) {
  rows_.each_chunk([&](const Chunk& chunk) {
    for (Size k = 0; k < count; ++k) results[k] = state_at(chunk, points + k * size()).value;
  });
}

void PartialLikelihood::gradients(int count, const double* points, double* results) {
  Device& device = rows_.device();
  rows_.each_chunk([&](const Chunk& chunk) {
    for (int k = 0; k < count; ++k, points += size(), results += size() + 1) {
      const State state = state_at(chunk, points);
      results[size()] = state.value;
      if (size() == 0) continue;
      const Array residuals = store(device, chunk.vectors[kEventWeights] - expected_events(state));
      const Array gradient = allocate_array(device, kDouble, size());
      device.linalg().multiply(kDouble, chunk.columns(1, size()).transpose(),
                               MatrixView::dense(*residuals.buffer, chunk.rows, 1),
                               *gradient.buffer);
      device.download(results, kDouble, *gradient.buffer, kDouble, 0, size());
    }
  });
}

// The sum over the events of the squared mean in their sets, less that of the mean square.
Matrix PartialLikelihood::hessian(const Vector& point) {
  Device& device = rows_.device();
  Matrix found(size(), size());
  if (size() == 0) return found;
  rows_.each_chunk([&](const Chunk& chunk) {
    State state = state_at(chunk, point.data());
    const Array scaled = allocate_array(device, kDouble, chunk.rows * size());
    add_means(chunk, state, scaled);
    chunk.scale_columns(1, size(), store(device, expected_events(state)).expression(),
                        *scaled.buffer);
    const Array squares = allocate_array(device, kDouble, size() * size());
    device.linalg().multiply(kDouble, chunk.columns(1, size()).transpose(),
                             MatrixView::dense(*scaled.buffer, chunk.rows, size()),
                             *squares.buffer);

    // A time's tied events make a quadratic form in its two means, which is a sum of two squares.
    RiskSets& sets = state.sets;
    const Vector leaning = sets.mixed_squares.cwiseQuotient(sets.squares);
    const Vector roots = sets.squares.cwiseSqrt();
    const Vector rests =
        (sets.tied_squares - leaning.cwiseProduct(sets.mixed_squares)).cwiseMax(0).cwiseSqrt();
    run_tasks(size(), [&](Size j) {
      sets.means.col(j) =
          (sets.means.col(j) - leaning.cwiseProduct(sets.tied_means.col(j))).cwiseProduct(roots);
      sets.tied_means.col(j).array() *= rests.array();
    });
    found = cross_product(sets.means) - download_matrix(squares, size());
    if (rests.maxCoeff() > 0) found += cross_product(sets.tied_means);
  });
  return (found + found.transpose()) / 2;
}

Baseline PartialLikelihood::baseline(const Vector& point) {
  RiskSets sets;
  rows_.each_chunk([&](const Chunk& chunk) {
    State state = state_at(chunk, point.data());
    if (size() > 0)
      add_means(chunk, state, allocate_array(rows_.device(), kDouble, chunk.rows * size()));
    sets = std::move(state.sets);
  });
  const Size times = time_count();
  const Vector variances =
      by_exit(sets.squares.cwiseQuotient(sets.totals), sets.squares, sets.totals);
  Baseline found{by_exit(sets.hazards, sets.tied_hazards, sets.totals), Vector(times),
                 Matrix(2 * times + 1, size()), Matrix(times, size())};
  for (Size t = 0; t < times; ++t) found.variances[t] = variances[2 * t];
  run_tasks(size(), [&](Size j) {
    const auto mixed = [&](const Vector& of_all, const Vector& of_tied) -> Vector {
      return of_all.cwiseProduct(sets.means.col(j)) - of_tied.cwiseProduct(sets.tied_means.col(j));
    };
    found.drifts.col(j) = by_exit(mixed(sets.squares, sets.mixed_squares),
                                  mixed(sets.mixed_squares, sets.tied_squares), sets.totals);
    found.centres.col(j) =
        mixed(sets.hazards, sets.tied_hazards).cwiseQuotient(to_eigen(times_.weights));
  });
  return found;
}

}  // namespace gpubase
