// A device's answers for the main kinds of kernel, against those of the CPU. Each check compiles a
// kernel or two, so they are few, and each has as much in it as one kernel can.

#include <algorithm>
#include <cmath>
#include <vector>

#include "array/array.h"
#include "linalg/sparse.h"
#include "models/backend.h"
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

Doubles likelihoods(const Bench& bench) {
  if (bench.type != DType::kDouble) return {};
  Doubles response = quarters(kRows);
  for (double& y : response) y = y > 0 ? 1 : 0;
  const Array x = bench.upload(quarters(2 * kRows));
  const Array y = bench.upload(response);
  LikelihoodData data;
  data.x = MatrixView::dense(*x.buffer, kRows, 2);
  data.y = MatrixView::dense(*y.buffer, kRows, 1);
  const NewtonPoint point{{1, 0.5}, {0, 0.25}, {0.5, -0.25}};
  const NewtonSums sums = bench.device.models().newton_pass(data, point, nullptr);
  Doubles all(3);
  bench.device.models().gradient_pass(data, 1)->run(1, point.coefficients.data(), all.data());
  all.push_back(sums.log_likelihood);
  all.push_back(bench.device.models().score(data, 1, point.coefficients.data(), nullptr).front());
  all.insert(all.end(), sums.gradient.begin(), sums.gradient.end());
  all.insert(all.end(), sums.information.begin(), sums.information.end());
  return all;
}

// Some moves are near the anchor, and some far.
Doubles remainders(const Bench& bench) {
  constexpr DType kFloat = DType::kFloat;
  Doubles states = quarters(kRows);
  for (double& state : states) state /= 8;
  const Array x = bench.upload(quarters(2 * kRows), kFloat);
  const Array y = bench.upload(states, kFloat);
  LikelihoodData data;
  data.x = MatrixView::dense(*x.buffer, kRows, 2);
  data.y = MatrixView::dense(*y.buffer, kRows, 1);
  data.type = kFloat;
  const Doubles move = {0.25, -0.125};
  Doubles all = bench.device.models().score(data, 1, move.data(), nullptr);
  all.resize(6);
  bench.device.models().gradient_pass(data, 1)->run(1, move.data(), &all[2]);
  return all;
}

struct KnownAnswer {
  const char* subject;
  Doubles (*run)(const Bench&);
  bool is_in_floats = false;
};

constexpr KnownAnswer kChecks[] = {{"element-wise arithmetic", elements},
                                   {"arithmetic in floats", float_elements, true},
                                   {"sums", sums},
                                   {"the margins of a matrix", margins},
                                   {"cumulative sums", running_sums},
                                   {"transposes", transpose},
                                   {"matrix products", product},
                                   {"Cholesky factors", cholesky},
                                   {"sparse products", sparse_product},
                                   {"likelihoods", likelihoods},
                                   {"likelihoods in floats", remainders, true}};

}  // namespace

std::string find_wrong_answers(Device& device) {
  const DType type = type_on(device, DType::kDouble);
  for (const KnownAnswer& check : kChecks) {
    const double tolerance = check.is_in_floats || type == DType::kFloat ? 1e-4 : 1e-10;
    const auto agrees = [tolerance](double found, double known) {
      return std::isnan(known)
                 ? std::isnan(found)
                 : std::abs(found - known) <= tolerance * std::max(std::abs(known), 1.0);
    };
    const Doubles found = check.run({device, type});
    const Doubles known = check.run({open_device("cpu"), type});
    if (!std::equal(found.begin(), found.end(), known.begin(), known.end(), agrees))
      return check.subject;
  }
  return "";
}

}  // namespace gpubase
