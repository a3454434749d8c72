#include "models/rows/passes.h"

#include <algorithm>

#include "linalg/backend.h"
#include "runtime/host.h"
#include "runtime/progress.h"

namespace gpubase {
namespace {

// A row's exponential, logarithm and loads, in multiply-adds.
constexpr double kWorkOfRow = 200;
// The same for the value at each point, which needs no derivative.
constexpr double kWorkOfValue = 60;
// Shorter stretches would leave a device idle.
constexpr Size kLeastStretch = 4096;

// Each is short enough for one launch of `work` for each row.
std::vector<LikelihoodData> stretches(const Device& device, const LikelihoodData& whole,
                                      double work) {
  const Size rows = whole.x.rows;
  const Size most = std::max(
      kLeastStretch, static_cast<Size>(device.fixed_launch_work(whole.type) / (work + kWorkOfRow)));
  const Size each = ceil_div(rows, ceil_div(rows, most));
  std::vector<LikelihoodData> all;
  for (Size first = 0; first < rows; first += each) {
    all.push_back(whole.middle_rows(first, std::min(each, rows - first)));
  }
  return all;
}

}  // namespace

Array times_vector(Device& device, const MatrixView& x, const double* coefficients) {
  const Array right = store(device, host_vector(coefficients, kDouble, x.columns));
  Array product = allocate_array(device, kDouble, x.rows);
  device.linalg().multiply(kDouble, x, MatrixView::dense(*right.buffer, x.columns, 1),
                           *product.buffer);
  return product;
}

NewtonSums sum_newton(Device& device, const LikelihoodData& rows, Size width,
                      const std::function<NewtonSums(const LikelihoodData&)>& pass) {
  NewtonSums all(0);
  for (const LikelihoodData& some : stretches(device, rows, static_cast<double>(width * width))) {
    host().poll_interrupt();
    all.merge(pass(some));
    Progress::advance(Progress::Unit::kRows, static_cast<double>(some.x.rows));
  }
  return all;
}

std::vector<double> sum_values(Device& device, const LikelihoodData& rows,
                               const std::vector<double>& points,
                               const std::function<void()>& meanwhile) {
  const Size size = rows.parameters();
  const Size count = static_cast<Size>(points.size()) / size;
  const double work = static_cast<double>(size) + kWorkOfValue;
  // The shortest stretch must still be a short launch.
  const Size most =
      std::min(static_cast<Size>(device.fixed_launch_work(rows.type) / work) / kLeastStretch,
               device.pool().scratch() / ((size + 2) * size_of(kDouble)));
  const Size at_once = ceil_div(count, ceil_div(count, std::max<Size>(most, 1)));
  std::vector<double> all(count * rows.values_of_point());
  for (const LikelihoodData& some : stretches(device, rows, work * static_cast<double>(at_once))) {
    for (Size first = 0; first < count; first += at_once) {
      host().poll_interrupt();
      const std::vector<double> found = device.models().values(
          some, std::min(at_once, count - first), points.data() + first * size, meanwhile);
      const auto sums = all.begin() + first * rows.values_of_point();
      std::transform(found.begin(), found.end(), sums, sums, std::plus<>());
    }
    Progress::advance(Progress::Unit::kRows, static_cast<double>(some.x.rows));
  }
  return all;
}

void SummedGradientPass::add(Device& device, const LikelihoodData& rows) {
  results_of_chain_ = rows.parameters() + rows.values_of_point();
  const auto work = static_cast<double>((2 * rows.x.columns + 100) * chains_);
  for (const LikelihoodData& some : stretches(device, rows, work)) {
    passes_.push_back(device.models().gradient_pass(some, chains_));
  }
}

void SummedGradientPass::run(int count, const double* points, double* results) {
  passes_.front()->run(count, points, results);
  part_.resize(count * results_of_chain_);
  for (auto pass = passes_.begin() + 1; pass != passes_.end(); ++pass) {
    host().poll_interrupt();
    (*pass)->run(count, points, part_.data());
    std::transform(part_.begin(), part_.end(), results, results, std::plus<>());
  }
}

}  // namespace gpubase
