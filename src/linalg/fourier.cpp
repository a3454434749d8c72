#include "linalg/fourier.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "linalg/backend.h"

namespace gpubase {
namespace {

// A work-item holds so many complex numbers.
constexpr Size kLargestFactor = 16;
// Multiply-adds of floats that take as long as a pass does for one number.
constexpr double kWorkOfNumber = 500;

// The length as a product of few factors, from the largest down, or none.
std::vector<Size> factors_of(Size length, Size largest_prime) {
  std::vector<Size> primes;
  for (Size prime = 2; prime <= largest_prime; ++prime) {
    for (; length % prime == 0; length /= prime) primes.push_back(prime);
  }
  std::vector<Size> factors;
  for (auto prime = primes.rbegin(); length == 1 && prime != primes.rend(); ++prime) {
    const auto fits = std::find_if(factors.begin(), factors.end(),
                                   [&](Size factor) { return factor * *prime <= kLargestFactor; });
    (fits != factors.end() ? *fits : factors.emplace_back(1)) *= *prime;
  }
  std::sort(factors.begin(), factors.end(), std::greater<>());
  return factors;
}

}  // namespace

std::optional<ComplexArray> fourier_transform(ComplexArray values, const Axis& axis) {
  Device& device = *values[0].device;
  const std::vector<Size> factors =
      factors_of(axis.length, device.linalg().largest_fourier_prime());
  if (factors.empty()) return std::nullopt;
  const Size count = values[0].length;
  FourierPass pass{values[0].type, axis.inner, axis.length, axis.outer, 1, 1};
  Backlog backlog(device, DType::kFloat);
  for (auto factor = factors.begin(); factor != factors.end();) {
    pass.first = *factor++;
    pass.second = factor != factors.end() && pass.first <= kLargestFactor ? *factor++ : 1;
    if (!values[1].buffer && axis.inner == 1 && factor != factors.end()) pass.period = pass.radix();
    const ComplexArray next{allocate_array(device, pass.type, count),
                            allocate_array(device, pass.type, count)};
    backlog.add(kWorkOfNumber * static_cast<double>(count));
    device.linalg().fourier_pass(pass, {values[0].buffer.get(), values[1].buffer.get()},
                                 {next[0].buffer.get(), next[1].buffer.get()});
    values = next;
    pass.stride *= pass.radix();
    pass.length /= pass.radix();
  }
  return values;
}

}  // namespace gpubase
