// A device's answers for the main kinds of kernel, against those of the CPU. Each check compiles a
// kernel or two, so they are few, and each has as much in it as one kernel can.

#include <algorithm>
#include <cmath>
#include <vector>

#include "array/array.h"
#include "array/tier.h"
#include "backend/gpu/array/interpreter.h"
#include "linalg/sparse.h"
#include "models/backend.h"
#include "runtime/host.h"
#include "runtime/registry.h"

namespace gpubase {
namespace {

using Doubles = std::vector<double>;

// Several work-groups of any device, and a multiple of none.
constexpr Size kRows = 1031;
constexpr Size kColumns = 19;
constexpr Size kLength = kRows * kColumns;

// Quarters from -3 to 3 in no pattern, whose sums and products floats hold exactly.
Doubles quarters(Size count) {
  Doubles values(count);
  for (Size i = 0; i < count; ++i) values[i] = static_cast<double>(i * i % 1009 % 25 - 12) / 4;
  return values;
}

struct Bench {
  Device& device;
  DType type;

  [[nodiscard]] Array upload(const Doubles& values, DType as) const {
    return store(
        device,
        cast(host_vector(values.data(), DType::kDouble, static_cast<Size>(values.size())), as));
  }
  [[nodiscard]] Array upload(const Doubles& values) const { return upload(values, type); }
  [[nodiscard]] Array allocate(Size length) const { return allocate_array(device, type, length); }
};

Doubles download(const Array& array) {
  Doubles values(array.length);
  array.device->download(values.data(), DType::kDouble, *array.buffer, array.type, 0, array.length);
  return values;
}

Doubles elements(const Bench& bench) {
  Doubles values = quarters(kLength);
  values[kRows] = double_na();
  const Expr x = bench.upload(values).expression();
  const Expr positions = counter(kLength, {3, kRows}) * scalar(kColumns + 1, DType::kIndex);
  const Expr draws = operation("runif_" + std::string(type_name(bench.type)),
                               {scalar(1, DType::kIndex), counter(kLength)});
  return download(copy(bench.device, operation("exp", {x}) * gather(x, positions) + draws));
}

// They share one kernel, of which a compiler may get a single case wrong.
Doubles short_operations(const Bench& bench) {
  constexpr Size kCount = 64;
  Doubles sizes = quarters(kMostOperands * kCount);
  for (double& value : sizes) value = 2 * std::abs(value);
  Doubles all;
  for (const Op& op : all_ops()) {
    const bool has_doubles = op.operand == DType::kDouble || op.result == DType::kDouble;
    if (gpu::Interpreter::is_long(op) || (has_doubles && bench.type != DType::kDouble)) continue;
    std::vector<Expr> operands;
    for (int k = 0; k < op.arity; ++k) {
      const Doubles values(sizes.begin() + k * kCount, sizes.begin() + (k + 1) * kCount);
      const DType type = k == 0 && op.takes_condition ? DType::kLogical : op.operand;
      operands.push_back(bench.upload(values, type).expression());
    }
    const Doubles values = download(copy(bench.device, operation(op, operands)));
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

Doubles compiled_elements(const Bench& bench) {
  const ChosenTier compiled(Tier::kCompiled);
  return elements(bench);
}

Doubles float_elements(const Bench& bench) { return elements({bench.device, DType::kFloat}); }

// A compiler that reorders additions loses the small terms beside the large ones.
Doubles sums(const Bench& bench) {
  Doubles values = quarters(kLength);
  values[1] = bench.type == DType::kDouble ? 0x1p60 : 0x1p30;
  values[kLength - 2] = -values[1];
  values[kRows] = double_na();
  const double large = 0x1p31 - 1;
  const std::vector<Summary> found = bench.device.arrays().reduce(
      {{bench.upload(values).expression(), Statistic::kTotal},
       {bench.upload(Doubles(kLength, large), DType::kInteger).expression(), Statistic::kTotal}});
  return {found[0].total.value(), static_cast<double>(found[0].missing),
          found[1].total.value() - large * kLength};
}

Doubles margins(const Bench& bench) {
  const Array means = bench.allocate(kColumns);
  bench.device.arrays().fold(bench.upload(quarters(kLength)).expression(), Fold::kMean,
                             {1, kRows, kColumns}, *means.buffer);
  return download(means);
}

Doubles running_sums(const Bench& bench) {
  const Array result = bench.allocate(kRows);
  bench.device.arrays().scan(bench.upload(quarters(kRows)).expression(), Fold::kSum,
                             *result.buffer);
  return download(result);
}

Doubles transpose(const Bench& bench) {
  const Array result = bench.allocate(kLength);
  bench.device.arrays().transpose(bench.upload(quarters(kLength)).expression(), kRows,
                                  *result.buffer);
  return download(result);
}

Doubles product(const Bench& bench) {
  constexpr Size kDepth = 101;
  const Array values = bench.upload(quarters(kDepth * kColumns));
  const Array result = bench.allocate(kColumns * kColumns);
  const MatrixView x = MatrixView::dense(*values.buffer, kDepth, kColumns);
  bench.device.linalg().multiply(bench.type, x.transpose(), x, *result.buffer);
  return download(result);
}

Doubles cholesky(const Bench& bench) {
  Doubles values = quarters(kColumns * kColumns);
  for (Size j = 0; j < kColumns; ++j) values[j * (kColumns + 1)] = 4 * kColumns;
  const Array matrix = bench.upload(values);
  const Array status = bench.upload({0}, DType::kInteger);
  bench.device.linalg().cholesky(bench.type, MatrixView::dense(*matrix.buffer, kColumns, kColumns),
                                 *status.buffer);
  return download(matrix);
}

// Row i has i entries.
Doubles sparse_product(const Bench& bench) {
  constexpr SparseIndex kOrder = 45;
  std::vector<SparseIndex> starts = {0};
  std::vector<SparseIndex> indices;
  for (SparseIndex column = 0; column < kOrder; ++column) {
    for (SparseIndex row = column + 1; row < kOrder; ++row) indices.push_back(row);
    starts.push_back(static_cast<SparseIndex>(indices.size()));
  }
  const Doubles values = quarters(starts.back());
  const Sparse a = upload_sparse(
      bench.device, {kOrder, kOrder, starts.back(), starts.data(), indices.data(), values.data()},
      bench.type);
  const Array x = bench.upload(quarters(kOrder));
  const Array y = bench.allocate(kOrder);
  multiply_sparse(bench.device, a.by_rows, MatrixView::dense(*x.buffer, kOrder, 1),
                  MatrixView::dense(*y.buffer, kOrder, 1));
  return download(y);
}

// Rows in floats have the states of remainders.cl in place of a response.
struct Rows {
  Array x;
  Array y;
  LikelihoodData data;

  Rows(const Bench& bench, DType type) : x(bench.upload(quarters(2 * kRows), type)) {
    Doubles response = quarters(kRows);
    for (double& value : response) value = type == DType::kFloat ? value / 8 : value > 0 ? 1 : 0;
    y = bench.upload(response, type);
    data.x = MatrixView::dense(*x.buffer, kRows, 2);
    data.y = MatrixView::dense(*y.buffer, kRows, 1);
    data.type = type;
    data.summand = type == DType::kFloat ? Summand::kRemainder : Summand::kLogLikelihood;
  }
};

// As a move from the anchor, it is near for some rows and far for others.
constexpr double kPoint[] = {0.25, -0.125};

Doubles information(const Bench& bench) {
  if (bench.type != DType::kDouble) return {};
  const NewtonPoint point{{1, 0.5}, {0, 0.25}, {0.5, -0.25}};
  const NewtonSums sums =
      bench.device.models().newton_pass(Rows(bench, bench.type).data, point, nullptr);
  Doubles all = {sums.log_likelihood};
  all.insert(all.end(), sums.gradient.begin(), sums.gradient.end());
  all.insert(all.end(), sums.information.begin(), sums.information.end());
  return all;
}

template <DType type>
Doubles likelihoods(const Bench& bench) {
  if (type == DType::kDouble && bench.type != type) return {};
  return bench.device.models().values(Rows(bench, type).data, 1, kPoint, nullptr);
}

template <DType type>
Doubles gradients(const Bench& bench) {
  if (type == DType::kDouble && bench.type != type) return {};
  const Rows rows(bench, type);
  Doubles all(2 + rows.data.values_of_point());
  bench.device.models().gradient_pass(rows.data, 1)->run(1, kPoint, all.data());
  return all;
}

struct KnownAnswer {
  const char* subject;
  Doubles (*run)(const Bench&);
  bool is_in_floats = false;
};

constexpr KnownAnswer kChecks[] = {{"element-wise arithmetic", elements},
                                   {"element-wise arithmetic", short_operations},
                                   {"element-wise arithmetic", compiled_elements},
                                   {"arithmetic in floats", float_elements, true},
                                   {"sums", sums},
                                   {"the margins of a matrix", margins},
                                   {"cumulative sums", running_sums},
                                   {"transposes", transpose},
                                   {"matrix products", product},
                                   {"Cholesky factors", cholesky},
                                   {"sparse products", sparse_product},
                                   {"likelihoods", information},
                                   {"likelihoods", gradients<DType::kDouble>},
                                   {"likelihoods", likelihoods<DType::kDouble>},
                                   {"likelihoods in floats", gradients<DType::kFloat>, true},
                                   {"likelihoods in floats", likelihoods<DType::kFloat>, true}};

}  // namespace

std::string find_wrong_answers(Device& device) {
  const DType type = type_on(device, DType::kDouble);
  const ChosenTier interpreted(Tier::kInterpreted);
  // Each goes before those that were foreseen earlier.
  const bool looks_ahead = environment("GPUBASE_PRECOMPILE") != "off";
  for (auto check = std::rbegin(kChecks); looks_ahead && check != std::rend(kChecks); ++check)
    device.foresee([&] { check->run({device, type}); }, true);
  for (const KnownAnswer& check : kChecks) {
    const double tolerance = check.is_in_floats || type == DType::kFloat ? 1e-4 : 1e-10;
    const auto agrees = [tolerance](double found, double known) {
      return std::isnan(known) ? std::isnan(found)
                               : found == known || std::abs(found - known) <=
                                                       tolerance * std::max(std::abs(known), 1.0);
    };
    const Doubles found = check.run({device, type});
    const Doubles known = check.run({open_device("cpu"), type});
    if (!std::equal(found.begin(), found.end(), known.begin(), known.end(), agrees))
      return check.subject;
  }
  return "";
}

}  // namespace gpubase
