#pragma once

#include <type_traits>
#include <utility>
#include <vector>

#include "array/summary.h"
#include "runtime/error.h"

namespace gpubase {

using Summaries = std::vector<Summary>;

// Merges what another chunk, device or worker found, element by element. Numbers are added. An
// empty vector stands for no data.
template <class Value>
void merge_each(std::vector<Value>& all, std::vector<Value> other) {
  if (all.empty()) {
    all = std::move(other);
    return;
  }
  if (!other.empty() && all.size() != other.size()) {
    throw Error(ErrorKind::kInput, "The parts of the data do not have the same columns.");
  }
  for (std::size_t i = 0; i < other.size(); ++i) {
    if constexpr (std::is_arithmetic_v<Value>) {
      all[i] += other[i];
    } else {
      all[i].merge(other[i]);
    }
  }
}

// In their order, so that the bits do not depend on which came first.
template <class Value>
std::vector<Value> merged(std::vector<std::vector<Value>> parts) {
  std::vector<Value> all;
  for (std::vector<Value>& part : parts) merge_each(all, std::move(part));
  return all;
}

}  // namespace gpubase
