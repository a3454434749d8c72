#include "models/lasso/path.h"

#include <cmath>

#include "models/lasso/fits.h"
#include "runtime/error.h"
#include "runtime/progress.h"

namespace gpubase::lasso {
namespace {

constexpr Size kMostGramBytes = Size{3} << 30;
constexpr Size kFewColumns = 32;
constexpr double kFlatShare = 1e-10;
constexpr double kLeastSquare = 1e-290;
// The numbers that a fit holds for each column, and for each row of wide data.
constexpr Size kNumbersOfColumn = 10;
constexpr Size kNumbersOfRow = 8;

// glmnet's rules for the end of a path.
constexpr std::size_t kLeastLambdas = 5;
constexpr double kMostExplained = 0.999;
constexpr double kLeastGain = 1e-5;

bool has_ended(const Problem& problem, const std::vector<double>& explained) {
  if (explained.size() < kLeastLambdas) return false;
  const auto back = [&](std::size_t steps) { return explained[explained.size() - 1 - steps]; };
  if (back(0) > kMostExplained) return true;
  if (problem.family.distribution == families::POISSON)
    return back(0) - back(kLeastLambdas - 1) < 10 * kLeastGain * back(0);
  return back(0) - back(1) < kLeastGain * (problem.is_linear() ? back(0) : 1);
}

bool suits_grams(Device& cpu, Device& device, const Problem& problem) {
  const Size columns = problem.columns();
  const double bytes = std::pow(static_cast<double>(columns + 2), 2) *
                       static_cast<double>(problem.fits * size_of(DType::kDouble));
  const Size room =
      std::min({kMostGramBytes, cpu.pool().capacity() / 4, device.pool().capacity() / 4});
  return !problem.sparse && (columns < problem.rows() || columns <= kFewColumns) &&
         bytes <= static_cast<double>(room);
}

void check_room(Device& cpu, const Problem& problem, bool is_tall) {
  const Size numbers =
      kNumbersOfColumn * problem.columns() + (is_tall ? 0 : kNumbersOfRow * problem.rows());
  const Size bytes = numbers * problem.fits * size_of(DType::kDouble);
  if (bytes <= cpu.pool().capacity()) return;
  throw Error(ErrorKind::kMemory, "The " + std::to_string(problem.fits) + " fits need " +
                                      format_bytes(bytes) + ", and there is room for " +
                                      format_bytes(cpu.pool().capacity()) + ". Take fewer folds.");
}

void add_solution(const Fits& fits, const Vector& shifts, Path& path) {
  const auto slopes = fits.coefficients().col(0).tail(shifts.size());
  path.intercepts.push_back(fits.coefficients()(0, 0) - slopes.dot(shifts));
  path.counts.push_back(static_cast<SparseIndex>((slopes.array() != 0).count()));
  for (SparseIndex j = 0; j < slopes.size(); ++j) {
    if (slopes[j] == 0) continue;
    path.columns.push_back(j);
    path.slopes.push_back(slopes[j]);
  }
  path.deviance_ratios.push_back(1 - fits.pass().deviances[0] / fits.null_deviance());
}

}  // namespace

Path fit_path(Device& cpu, Device& device, const Problem& problem, const PathSettings& settings) {
  const bool is_tall = suits_grams(cpu, device, problem);
  check_room(cpu, problem, is_tall);
  Device& used = is_tall || Rows::fits_whole(device, problem) ? device : cpu;
  const Size count =
      settings.lambdas.empty() ? settings.count : static_cast<Size>(settings.lambdas.size());
  const Progress progress("Fitting the path", Progress::Unit::kLambdas, static_cast<double>(count));
  Rows rows(used, problem, !is_tall);
  const bool needs_predictors = settings.by_rows || settings.measure == Measure::kAbsolute;
  const std::unique_ptr<Losses> losses =
      is_tall ? gram_losses(problem, rows, needs_predictors) : column_losses(problem, rows);
  Path path;
  path.device = used.info().id;
  path.tolerance = losses->tolerance();
  for (Size j = 0; j < problem.columns(); ++j) {
    const double square = losses->squares()(j, 0);
    if (!problem.has_intercept && std::pow(losses->means()(j, 0), 2) > (1 - kFlatShare) * square)
      path.flat_columns.push_back(static_cast<SparseIndex>(j));
    if (std::isfinite(square) && (square > kLeastSquare || losses->means()(j, 0) == 0)) continue;
    path.unusable_column = j;
    return path;
  }

  Fits fits(problem, *losses);
  path.null_deviance = fits.null_deviance();
  const Buckets folds = bucket_by(problem.folds, problem.fits);
  for (Size k = 0; k < count; ++k) {
    const double share = k > 0 ? static_cast<double>(k) / static_cast<double>(count - 1) : 0;
    const double lambda = settings.lambdas.empty()
                              ? fits.first_lambda() * std::pow(settings.least_ratio, share)
                              : settings.lambdas[k];
    path.converged = fits.solve(lambda);
    if (!path.converged) break;
    path.lambdas.push_back(lambda);
    add_solution(fits, rows.shifts(), path);
    Eigen::Array2Xd sums = Eigen::Array2Xd::Zero(2, problem.fits);
    if (const std::optional<Vector> squares = losses->held_squares(fits.coefficients())) {
      sums.row(0) = squares->transpose();
    } else if (problem.fits > 1) {
      const Vector& known = fits.pass().held_out;
      sums = measure_folds(
          problem, folds, settings.measure,
          known.size() > 0 ? known : rows.pass_at(fits.coefficients(), true).held_out);
    }
    path.fold_losses.insert(path.fold_losses.end(), sums.data() + 2, sums.data() + sums.size());
    Progress::advance(Progress::Unit::kLambdas, 1);
    if (settings.lambdas.empty() && (lambda == 0 || has_ended(problem, path.deviance_ratios)))
      break;
  }
  path.passes = fits.passes();
  return path;
}

}  // namespace gpubase::lasso
