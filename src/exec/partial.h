#pragma once

#include <vector>

#include "array/summary.h"
#include "runtime/error.h"

namespace gpubase {

// What some of the data say. Chunks, devices and a cluster's workers all answer with these.
struct Partial {
  std::vector<Summary> summaries;
  std::vector<double> sums;

  // An empty one stands for no data.
  void merge(const Partial& other) {
    if (other.is_empty()) return;
    if (is_empty()) {
      *this = other;
      return;
    }
    if (summaries.size() != other.summaries.size() || sums.size() != other.sums.size()) {
      throw Error(ErrorKind::kInput, "The parts of the data do not have the same columns.");
    }
    for (std::size_t i = 0; i < summaries.size(); ++i) summaries[i].merge(other.summaries[i]);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += other.sums[i];
  }

  [[nodiscard]] bool is_empty() const { return summaries.empty() && sums.empty(); }
};

// In their order, so that the bits do not depend on which came first.
inline Partial merged(const std::vector<Partial>& partials) {
  Partial all;
  for (const Partial& partial : partials) all.merge(partial);
  return all;
}

}  // namespace gpubase
