#pragma once

#include "models/absorbed/panel.h"

namespace gpubase {

constexpr Size kWitnessModulus = (Size{1} << 31) - 1;

// The ways in which the effects can change while no row's sum of them does.
struct Redundancy {
  Size count;
  // Levels of the rest whose effects can be chosen freely, and then fix all others.
  std::vector<SparseIndex> anchors;
  // A change in no special one of those ways, for the first factor's levels and then the rest.
  // Levels can be combined in a prediction only if their sum of this is a multiple of the modulus.
  // It is empty if every combination can, or if that is not known.
  std::vector<double> witness;
  // Otherwise the search took too long, and `count` may be too low.
  bool is_exact;
};

// Of the rows with a positive weight, and of the levels that those have. `weights` may be null.
Redundancy find_redundancy(const Panel& panel, const double* weights, Size used_rest_levels);

}  // namespace gpubase
