#include <algorithm>
#include <cmath>

#include "r_array.h"
#include "runtime/threads.h"

using namespace gpubase;

namespace {

constexpr Size kElementsPerTask = 32 * kKiB;
// Stands for any value that is not finite.
constexpr double kNotFinite = -0.577215;
// Keeps the sums from overflowing.
constexpr double kShrink = 0x1p-64;

struct Fingerprint {
  double weighted = 0;
  double size = 0;

  // The weight is between 1 and 2, and has no pattern that rows could follow.
  void add(Size place, double value) {
    const std::uint64_t mixed = static_cast<std::uint64_t>(place) * 0x9E3779B97F4A7C15ULL;
    const double weight =
        1 + static_cast<double>((mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL >> 40) * 0x1p-24;
    const double term = (std::isfinite(value) ? value : kNotFinite) * kShrink;
    weighted += weight * term;
    size += std::abs(term);
  }
};

template <class Value>
Fingerprint of_numbers(const Value* values, Size length, Size step) {
  const Size count = ceil_div(length, step);
  std::vector<Fingerprint> parts(ceil_div(count, kElementsPerTask));
  parallel_pieces(count, kElementsPerTask, [&](Size first, Size some) {
    Fingerprint part;
    for (Size k = first; k < first + some; ++k) part.add(k, values[k * step]);
    parts[first / kElementsPerTask] = part;
  });
  Fingerprint all;
  for (const Fingerprint& part : parts) all = {all.weighted + part.weighted, all.size + part.size};
  return all;
}

}  // namespace

// A sum of every `step`th element that depends on their order, and the size that its rounding has.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_fingerprint(SEXP x, double step) {
  return r::guarded([&] {
    Fingerprint print;
    const Expr values = r::expression_of(x);
    with_element(values->type, [&](auto zero) {
      print = of_numbers(static_cast<const decltype(zero)*>(values->source.host), values->length,
                         r::to_size(step));
    });
    return std::vector<double>{print.weighted, print.size};
  });
}

// [[Rcpp::export(rng = false)]]
SEXP cpp_duplicate(SEXP x) {
  return r::protect_unwinding([x] { return Rf_duplicate(x); });
}
