// The core without R, against exact values.
// usage: selftest KERNELS CACHE DEVICE ...    checks each device, and then all at once

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <vector>

#include "exec/moments.h"
#include "inference/nuts.h"
#include "linalg/conjugate.h"
#include "linalg/factorise.h"
#include "linalg/product.h"
#include "models/maximum/scoring.h"
#include "models/posterior/target.h"
#include "models/rows/model_rows.h"
#include "models/rows/sparse_design.h"
#include "runtime/errand.h"
#include "runtime/garbage_allowance.h"
#include "runtime/host.h"
#include "runtime/registry.h"
#include "runtime/threads.h"

// R's BLAS is only called if it is a tuned one, and here there is none.
extern "C" void dgemm_() { std::abort(); }
extern "C" void dsyrk_() { std::abort(); }

namespace {

using namespace gpubase;
using Doubles = std::vector<double>;

int failures = 0;
int checks = 0;

void expect(const char* what, double actual, double expected, double tolerance = 0) {
  ++checks;
  if (std::abs(actual - expected) <= tolerance) return;
  std::cout << "FAILED " << what << ": " << actual << " is not " << expected << '\n';
  ++failures;
}

Expr of(const Doubles& values) {
  return host_vector(values.data(), kDouble, static_cast<Size>(values.size()));
}

Doubles fetch(const Array& array) {
  Doubles values(array.length);
  array.device->download(values.data(), kDouble, *array.buffer, array.type, 0, array.length);
  return values;
}

Sample sample_of(const Doubles& values) {
  return {static_cast<Size>(values.size()), of(values), nullptr, nullptr};
}

void check_moments(const Team& team) {
  Doubles counting(3'000'000);
  std::iota(counting.begin(), counting.end(), 1e9);
  expect("sum", sum(team, sample_of(counting), false), 3e15 + 3e6 * (3e6 - 1) / 2);
  expect("variance", pooled_variance(team, {sample_of(counting), sample_of(counting)}, false),
         3e6 * (3e6 + 1) / 12, 1e-2);
  const Doubles cancelling = {1e16, 1, double_na(), -1e16};
  expect("compensation", sum(team, sample_of(cancelling), true), 1);
  expect("NA", is_na(sum(team, sample_of(cancelling), false)) ? 1 : 0, 1);
}

// The matrix of pmin(i, j) is L L' for the lower triangle of ones.
void check_matrices(const Team& team) {
  constexpr Size kOrder = 300;
  Doubles ones(kOrder * kOrder);
  for (Size k = 0; k < kOrder * kOrder; ++k) ones[k] = k % kOrder >= k / kOrder ? 1 : 0;
  Doubles product(ones.size());
  compute_product(team,
                  {kDouble, kOrder, kOrder, kOrder, of(ones), of(ones), nullptr, false, true, 1, 0},
                  product.data());
  const Array factor = store(*team.front(), of(product));
  expect("positive definite", static_cast<double>(factorise_cholesky(factor, kOrder)), 0);
  const Doubles lower = fetch(factor);
  double off = 0;
  for (Size k = 0; k < kOrder * kOrder; ++k) {
    off += std::abs(product[k] - static_cast<double>(std::min(k % kOrder, k / kOrder) + 1));
    off += ones[k] * std::abs(lower[k] - 1);
  }
  expect("product and Cholesky factor", off, 0);
}

void check_arrays(Device& device) {
  constexpr Size kLength = 1'000'000;
  const Expr odd = cast(counter(kLength), kDouble) * scalar(2) + scalar(1);
  const Array squares = allocate_array(device, kDouble, kLength);
  device.arrays().scan(odd, Fold::kSum, *squares.buffer);
  const Array roots = store(device, operation("sqrt", {squares.expression()}));
  expect("scan", fetch(roots).back(), kLength);
}

// The second difference of x(n + 1 - x) / 2 is -1.
void check_solver(Device& device) {
  constexpr SparseIndex kOrder = 200;
  std::vector<SparseIndex> starts = {0};
  std::vector<SparseIndex> indices;
  Doubles values;
  for (SparseIndex row = 0; row < kOrder; ++row) {
    for (SparseIndex j = std::max(row - 1, 0); j < std::min(row + 2, kOrder); ++j) {
      indices.push_back(j);
      values.push_back(j == row ? 2 : -1);
    }
    starts.push_back(static_cast<SparseIndex>(indices.size()));
  }
  const Sparse a = upload_sparse(
      device, {kOrder, kOrder, starts.back(), starts.data(), indices.data(), values.data()},
      kDouble);
  const Array solution = allocate_array(device, kDouble, kOrder);
  solve_conjugate(a, scalar(1, kDouble, kOrder), 1e-10, 1000, *solution.buffer, 0);
  expect("conjugate gradients", fetch(solution)[99], 100.0 * (kOrder + 1 - 100) / 2, 1e-6);
}

// Of the even rows a quarter are successes, and of the odd ones three quarters.
struct Groups {
  static constexpr Size kRows = 600'000;
  Doubles x = Doubles(kRows);
  Doubles y = Doubles(kRows);

  Groups() {
    for (Size row = 0; row < kRows; ++row) {
      x[row] = static_cast<double>(row % 2);
      y[row] = (row % 8 < 2) == (row % 2 == 0) ? 1 : 0;
    }
  }
};

Maximum check_maximum(const char* what, const ModelData& data) {
  Maximum found = maximise(data, {Doubles(2, std::nan("")), {}, 1e-10, 25, std::nullopt});
  expect(what, found.coefficients[0], -std::log(3), 1e-10);
  expect(what, found.coefficients[1], std::log(9), 1e-10);
  return found;
}

void check_fits(const Team& team) {
  const Groups groups;
  const ModelInput input{of(groups.x), Groups::kRows, 1, of(groups.y), nullptr, nullptr};
  const ModelData data(place_rows(team, {input}, team.size() == 1), true);
  const Maximum mode = check_maximum("dense fit", data);
  if (team.size() > 1) return;

  std::vector<SparseIndex> rows(Groups::kRows);
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<SparseIndex> starts = {0, Groups::kRows};
  const Sparse x = upload_sparse(
      *team.front(), {1, Groups::kRows, Groups::kRows, starts.data(), rows.data(), groups.x.data()},
      kDouble);
  check_maximum("sparse fit", {std::make_unique<SparseDesign>(x, input.y, nullptr, nullptr), true});

  const NutsSettings settings{2, 10, 10, 0.8, 3, true, 1, [](Size) {}};
  Doubles positions(40);
  Doubles records(20 * kNutsRecords.size());
  Target target({data, {{0, 0}, {9, 9}, {9, 9}, -1, {}}, std::nullopt, nullptr}, {});
  const auto make_chains = [&](const team::Sampling& sampling) {
    return target.chains(sampling, {positions.data(), records.data()});
  };
  sample_nuts(make_chains, {mode.coefficients, mode.root, {}}, settings);
  expect("posterior", std::accumulate(positions.begin() + 20, positions.end(), 0.0) / 20,
         std::log(9), 0.02);
}

void check_garbage_allowance() {
  GarbageAllowance allowance;
  const auto bytes = [&] { return static_cast<double>(allowance.bytes()); };
  allowance.after_quick_collection(100, 100.001, 10, 1000);
  allowance.after_quick_collection(100.1, 100.101, 10, 1000);
  expect("allowance of slow work", bytes(), 0);
  allowance.after_quick_collection(100.102, 100.103, 10, 1000);
  expect("allowance of quick work", bytes(), 20);
  allowance.before_full_collection(100.103, 800, 1000);
  expect("allowance at its limit", bytes(), 1000);
  allowance.after_quick_collection(100.104, 100.105, 800, 300);
  expect("allowance on a card that has filled", bytes(), 300);
  allowance.after_quick_collection(200, 200.001, 300, 300);
  expect("allowance after a pause", bytes(), 0);
}

void check_all(const Team& team) {
  check_moments(team);
  check_matrices(team);
  check_fits(team);
  if (team.size() > 1) return;
  check_arrays(*team.front());
  check_solver(*team.front());
  expect("memory in use", static_cast<double>(team.front()->pool().use().in_use), 0);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count < 4) return 2;
  host().kernel_folder = arguments[1];
  host().cache_folder = arguments[2];
  host().threads = 4;
  check_garbage_allowance();
  Team all;
  for (int k = 3; k < count; ++k) {
    all.push_back(&open_device(arguments[k]));
    check_all({all.back()});
  }
  if (all.size() > 1) check_all(all);
  Errand::stop_all();
  stop_threads();
  std::cout << checks - failures << " of " << checks << " checks passed\n";
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << "FAILED: " << error.what() << '\n';
  return 1;
}
