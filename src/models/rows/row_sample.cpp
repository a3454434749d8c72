#include "models/rows/row_sample.h"

#include <cmath>

#include "models/rows/passes.h"
#include "runtime/host.h"

namespace gpubase {
namespace {

// Shorter runs would waste memory transactions, and longer ones miss more of sorted rows.
constexpr Size kRun = 64;
// Its multiples fall evenly into any range, and in step with no period.
constexpr double kGoldenShare = 0.6180339887498949;

// One run lies in each of so many equal strata.
std::vector<Size> starts_of_runs(Size rows, Size runs) {
  const Size in_part = runs / RowSample::kParts;
  const Size slack = rows / runs - kRun;
  std::vector<Size> starts(runs);
  for (Size run = 0; run < runs; ++run) {
    const Size stratum = run % in_part * RowSample::kParts + run / in_part;
    const double place = std::fmod(static_cast<double>(stratum) * kGoldenShare, 1.0);
    starts[run] = stratum * rows / runs + static_cast<Size>(place * static_cast<double>(slack));
  }
  return starts;
}

Placed copy_runs(const Placed& from, const Array& starts) {
  if (!from.buffer) return {};
  const MatrixView& view = from.view;
  const Size runs = starts.length * view.columns;
  const Array firsts =
      store(*starts.device, gather(starts.expression(), counter(runs, {1, starts.length})) +
                                counter(runs, {starts.length, 0}) * index_scalar(view.stride) +
                                index_scalar(view.offset));
  const Expr all = device_vector(from.buffer, kDouble,
                                 view.offset + (view.columns - 1) * view.stride + view.rows);
  const Expr places = gather(firsts.expression(), counter(runs * kRun, {kRun, 0})) +
                      counter(runs * kRun, {1, kRun});
  const Array copy = store(*starts.device, gather(all, places));
  return {copy.buffer, MatrixView::dense(*copy.buffer, starts.length * kRun, view.columns), {}};
}

Size rows_of(const ModelBlock& block, bool is_pilot) {
  return block.y.view.rows / (is_pilot ? RowSample::kParts : 1);
}

}  // namespace

void RowSample::add(const ModelBlock& block, double share) {
  const Size rows = block.y.view.rows;
  const Size runs = static_cast<Size>(share * static_cast<double>(rows)) / (kRun * kParts) * kParts;
  if (runs == 0) return;
  host().poll_interrupt();
  const std::vector<Size> on_host = starts_of_runs(rows, runs);
  const Array starts = store(*block.device, host_vector(on_host.data(), DType::kIndex, runs));
  blocks_.push_back({block.device, copy_runs(block.x, starts), copy_runs(block.y, starts),
                     copy_runs(block.weights, starts), copy_runs(block.offset, starts)});
}

Size RowSample::rows(bool is_pilot) const {
  Size rows = 0;
  for (const ModelBlock& block : blocks_) rows += rows_of(block, is_pilot);
  return rows;
}

NewtonSums RowSample::newton_pass(const Regression& regression, const NewtonPoint& point,
                                  bool is_pilot) const {
  NewtonSums all(0);
  for (const ModelBlock& block : blocks_) {
    const LikelihoodData rows = block.rows(regression).middle_rows(0, rows_of(block, is_pilot));
    all.merge(sum_newton(*block.device, rows, rows.coefficients(), [&](const LikelihoodData& some) {
      return block.device->models().newton_pass(some, point, {});
    }));
  }
  return all;
}

}  // namespace gpubase
