#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/cpu/array/evaluate.h"
#include "backend/cpu/array/keys.h"
#include "exec/pieces.h"

namespace gpubase::cpu {
namespace {

constexpr Size kTaskElements = 64 * kKiB;

// Calls use(numbers, run) with the values of each run that are not NaN, in a copy.
template <class Real, class Use>
void for_each_run(const Runs& runs, const Use& use) {
  run_ranges(runs.count, ceil_div(kTaskElements, runs.length), [&](Size first, Size count) {
    std::vector<Real> numbers;
    for (Size run = first; run < first + count; ++run) {
      const Real* values = static_cast<const Real*>(runs.buffer->handle) + run * runs.length;
      numbers.assign(values, values + runs.length);
      const auto is_nan = [](Real value) { return std::isnan(value); };
      numbers.erase(std::remove_if(numbers.begin(), numbers.end(), is_nan), numbers.end());
      use(numbers, run);
    }
  });
}

template <class Real>
void select_in(const Runs& runs, Size rank, Real* result) {
  for_each_run<Real>(runs, [&](std::vector<Real>& numbers, Size run) {
    result[run] = std::numeric_limits<Real>::quiet_NaN();
    if (rank >= static_cast<Size>(numbers.size())) return;
    std::nth_element(numbers.begin(), numbers.begin() + rank, numbers.end());
    result[run] = numbers[rank];
  });
}

template <class Real>
void sort_greatest_in(const Runs& runs, Size count, Real* result) {
  for_each_run<Real>(runs, [&](std::vector<Real>& numbers, Size run) {
    const Size missing = std::min(count, runs.length - static_cast<Size>(numbers.size()));
    const auto first = numbers.end() - (count - missing);
    std::nth_element(numbers.begin(), first, numbers.end());
    std::sort(first, numbers.end());
    Real* to = std::fill_n(result + run * count, missing, std::numeric_limits<Real>::quiet_NaN());
    std::reverse_copy(first, numbers.end(), to);
  });
}

template <class Value>
Census sift_in(const Runs& runs, Value low, Value high, Value* kept, Size room) {
  constexpr Size kStretch = 8 * kKiB;
  const auto* values = static_cast<const Value*>(runs.buffer->handle);
  Census census;
  std::mutex mutex;
  run_ranges(runs.length, kStretch, [&](Size first, Size count) {
    std::array<Value, kStretch> near;
    Size below = 0;
    Size size = 0;
    for (Size i = first; i < first + count; ++i) {
      const Value x = values[i];
      near[size] = x;
      below += static_cast<Size>(x < low) & static_cast<Size>(!is_missing(x));
      size += static_cast<Size>(x >= low) & static_cast<Size>(x <= high);
    }
    const auto above_low = std::remove(near.begin(), near.begin() + size, low);
    const auto end = std::remove(near.begin(), above_low, high);
    const std::lock_guard<std::mutex> lock(mutex);
    census.below += below;
    census.at_low += near.begin() + size - above_low;
    census.at_high += above_low - end;
    const Size place = std::exchange(census.between, census.between + (end - near.begin()));
    if (census.between <= room) std::copy(near.begin(), end, kept + place);
  });
  return census;
}

}  // namespace

Census sift(const Runs& values, double low, double high, void* kept, Size room) {
  Census census;
  with_key_type(values.type, [&](auto zero) {
    using Value = decltype(zero);
    census = sift_in(values, static_cast<Value>(low), static_cast<Value>(high),
                     static_cast<Value*>(kept), room);
  });
  return census;
}

void select(const Runs& runs, Size rank, void* result) {
  if (runs.type == DType::kFloat) return select_in(runs, rank, static_cast<float*>(result));
  select_in(runs, rank, static_cast<double*>(result));
}

void sort_greatest(const Runs& runs, Size count, void* result) {
  if (runs.type == DType::kFloat) return sort_greatest_in(runs, count, static_cast<float*>(result));
  sort_greatest_in(runs, count, static_cast<double*>(result));
}

}  // namespace gpubase::cpu
