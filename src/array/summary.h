#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "../inst/kernels/prelude/kahan.cl"

namespace gpubase {

// A sum with the rounding errors of its additions beside it.
struct KahanSum {
  double sum = 0;
  double error = 0;

  void add(double x) { KAHAN_ADD(double, sum, error, x) }

  void merge(const KahanSum& other) {
    add(other.sum);
    error += other.error;
  }

  // Beside an infinite sum the error is NaN, and means nothing.
  [[nodiscard]] double value() const { return std::isfinite(sum) ? sum + error : sum; }
};

// Merged by Chan's parallel form of Welford's update. The mean is `shift + mean`, where `shift` is
// a value of the sample. Keeping the two apart keeps the difference of two means exact under a
// large offset.
struct Moments {
  double count = 0;
  double shift = 0;
  double mean = 0;
  KahanSum squares;  // of deviations from the mean

  void merge(const Moments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const double gap = (other.shift - shift) + (other.mean - mean);
    const double step = gap * (other.count / (count + other.count));
    squares.merge(other.squares);
    squares.add(gap * step * count);
    mean += step;
    count += other.count;
  }
};

enum class Statistic : std::uint8_t {
  kTotal,
  kMoments,
  kRange,  // the least and greatest value, and a total without its error
};

// The flags of Summary::missing, as the kernels write them.
constexpr unsigned kSawNa = 1;
constexpr unsigned kSawNan = 2;

// What a reduction learns about some elements. A Statistic fills its own members and leaves the
// rest neutral. NA and NaN are always skipped and noted, so `na.rm` needs no kernel of its own.
struct Summary {
  KahanSum total;
  Moments moments;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
  unsigned missing = 0;

  void merge(const Summary& other) {
    total.merge(other.total);
    moments.merge(other.moments);
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
    missing |= other.missing;
  }
};

}  // namespace gpubase
