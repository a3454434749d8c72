// Checks the CPU's vector loops against plain arithmetic, and times them on one thread. It needs
// only src/backend/cpu/simd, so it builds quickly for any processor or system.
// usage: loops.exe NAME    where the widest loops must have that name

#include <chrono>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include "backend/cpu/simd/simd.h"

using namespace gpubase;
using namespace gpubase::cpu;

namespace {

constexpr Size kOrder = 389;
constexpr Size kColumns = 20;

template <class Real>
std::vector<Real> quarters(Size count) {
  std::vector<Real> values(count);
  for (Size i = 0; i < count; ++i) values[i] = static_cast<Real>(i * i % 23 - 11) / 4;
  return values;
}

// The least of several, in microseconds.
template <class Work>
double time_of(const Work& work) {
  double least = HUGE_VAL;
  const auto first = std::chrono::steady_clock::now();
  for (auto start = first; start < first + std::chrono::milliseconds(200);) {
    work();
    const auto end = std::chrono::steady_clock::now();
    least = std::min(least, std::chrono::duration<double, std::micro>(end - start).count());
    start = end;
  }
  return least;
}

// Sums of products of quarters are exact, also in floats.
template <class Real>
bool check_product(const char* name, void (*multiply)(const ProductTile<Real>&, Real*)) {
  const std::vector<Real> a = quarters<Real>(kOrder * kOrder);
  std::vector<Real> c(a.size());
  const ProductTile<Real> tile{kOrder,
                               kOrder,
                               kOrder,
                               {a.data(), 1, kOrder},
                               {a.data(), kOrder, 1},
                               c.data(),
                               1,
                               kOrder,
                               false,
                               1,
                               false,
                               false};
  std::vector<Real> scratch(tile.scratch_elements());
  std::cout << name << ' ' << time_of([&] { multiply(tile, scratch.data()); }) << " us\n";
  for (Size at = 0; at < kOrder * kOrder; at += 7) {
    Real sum = 0;
    for (Size k = 0; k < kOrder; ++k)
      sum += a[k * kOrder + at % kOrder] * a[at / kOrder * kOrder + k];
    if (c[at] != sum) return false;
  }
  return true;
}

bool check_likelihood() {
  constexpr int kRepeats = 1000;
  const std::vector<double> x = quarters<double>(kRowBlock * kColumns);
  std::vector<double> points = quarters<double>(kColumns * kChainBatch);
  for (double& coefficient : points) coefficient /= kColumns;
  const std::vector<double> y(kRowBlock, 1);
  const RowBlock block{x.data(), kRowBlock, kColumns,   false, y.data(),
                       nullptr,  nullptr,   &kLogistic, false};
  double value = 0;
  double slope = 0;
  for (Size i = 0; i < kRowBlock; ++i) {
    double eta = 0;
    for (Size j = 0; j < kColumns; ++j) eta += x[j * kRowBlock + i] * points[j];
    value -= std::log1p(std::exp(-eta));
    slope += x[i] / (1 + std::exp(eta));
  }
  std::vector<double> results((kColumns + 1) * kChainBatch);
  const auto first_result = [&](const char* name, auto loop) {
    const double time = time_of([&] {
      std::fill(results.begin(), results.end(), 0.0);
      for (int k = 0; k < kRepeats; ++k) loop(block, kChainBatch, points.data(), results.data());
    });
    std::cout << name << ' ' << time << " us\n";
    return results.front() / kRepeats;
  };
  const auto& loops = std::get<SamplerLoops<double>>(simd().samplers);
  return std::abs(first_result("score", loops.score) - value) < 1e-9 &&
         std::abs(first_result("gradient", loops.gradient) - slope) < 1e-9;
}

}  // namespace

int main(int count, char** arguments) {
  std::cout << simd().name << '\n';
  const bool is_right = count == 2 && simd().name == std::string(arguments[1]) &&
                        check_product("product of doubles", simd().multiply_doubles) &&
                        check_product("product of floats", simd().multiply_floats) &&
                        check_likelihood();
  std::cout << (is_right ? "The loops are right.\n" : "The loops are wrong, or not those named.\n");
  return is_right ? 0 : 1;
}
