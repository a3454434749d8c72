#pragma once

#include <vector>

#include "array/array.h"

// Reading and writing the elements that indices select.
namespace gpubase {

// `count` positions, from 0: those in `at`, or if that is null, neighbours from `first` on.
struct Places {
  Size count = 0;
  Size first = 0;
  Expr at;
};

// The places in a whole array that those along each of its axes select.
Places cross(Device& device, const std::vector<Places>& axes, const std::vector<Size>& extents);

// A small part is stored, and a large one stays pending.
Expr extract(Device& device, const Expr& values, const Places& places);

// Works in place, and recycles `values`, which do not read the target. The places are distinct and
// inside it.
void overwrite(const Array& target, const Places& places, const Expr& values);

}  // namespace gpubase
