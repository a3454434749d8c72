// Checks the CPU's vector loops against plain arithmetic, and times them on one thread. It needs
// only src/backend/cpu/simd, so it builds quickly for any processor or system.
// usage: loops.exe NAME    in the project's root, where the widest loops must have that name

#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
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
double time_of(const Work& work, int milliseconds = 200) {
  double least = HUGE_VAL;
  const auto first = std::chrono::steady_clock::now();
  for (auto start = first; start < first + std::chrono::milliseconds(milliseconds);) {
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
  const RowBlock block{x.data(), kRowBlock, kColumns, false,
                       y.data(), nullptr,   nullptr,  &kLogistic};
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
  return std::abs(first_result("values", loops.values) - value) < 1e-9 &&
         std::abs(first_result("gradient", loops.gradient) - slope) < 1e-9;
}

// The rows of tools/exact-maths.py for one function.
struct ExactValues {
  std::vector<double> bound, a, b, value, rest;
};

std::map<std::string, ExactValues> read_exact_values() {
  std::map<std::string, ExactValues> by_name;
  std::ifstream file("tests/testthat/exact-maths.csv");
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream fields(line);
    std::string field;
    std::getline(fields, field, ',');
    ExactValues& own = by_name[field];
    for (std::vector<double>* column : {&own.bound, &own.a, &own.b, &own.value, &own.rest}) {
      std::getline(fields, field, ',');
      column->push_back(std::strtod(field.c_str(), nullptr));
    }
  }
  return by_name;
}

// A NaN leaves an element to the C library, which must be the exception.
bool check_function(const ElementFunction& function, ExactValues exact) {
  // As many as an array's block has, for the timing.
  for (std::vector<double>* column : {&exact.a, &exact.b, &exact.value, &exact.rest}) {
    for (std::size_t i = 0; column->size() < 1024; ++i) column->push_back(column->at(i));
  }
  const auto count = static_cast<Size>(exact.a.size());
  const std::vector<double> zeros(count), ones(count, 1);
  const void* operands[] = {exact.a.data(), exact.b.data(), ones.data(), zeros.data()};
  std::vector<double> found(count);
  const double time = time_of(
      [&] {
        for (int k = 0; k < 10; ++k)
          simd().apply_to_doubles(function, operands, found.data(), count);
      },
      20);
  double worst = 0;
  Size left = 0;
  for (Size i = 0; i < count; ++i) {
    const double unit = std::ldexp(1, std::max(std::ilogb(exact.value[i]), -1022) - 52);
    worst = std::fmax(worst, std::abs((found[i] - exact.value[i]) / unit - exact.rest[i]));
    left += std::isnan(found[i]) ? 1 : 0;
  }
  std::cout << function.name << ' ' << 100 * time / count << " ns, " << worst << " ulps\n";
  return worst <= exact.bound[0] && left < count / 4;
}

bool check_maths() {
  const ElementFunction* first = simd().functions;
  const ElementFunction* end = first + simd().function_count;
  const std::map<std::string, ExactValues> by_name = read_exact_values();
  return !by_name.empty() && std::all_of(by_name.begin(), by_name.end(), [&](const auto& named) {
    const auto* function =
        std::find_if(first, end, [&](const auto& each) { return each.name == named.first; });
    return function != end && check_function(*function, named.second);
  });
}

}  // namespace

int main(int count, char** arguments) {
  std::cout << simd().name << '\n';
  const bool is_right = count == 2 && simd().name == std::string(arguments[1]) &&
                        check_product("product of doubles", simd().multiply_doubles) &&
                        check_product("product of floats", simd().multiply_floats) &&
                        check_likelihood() && check_maths();
  std::cout << (is_right ? "The loops are right.\n" : "The loops are wrong, or not those named.\n");
  return is_right ? 0 : 1;
}
