#pragma once

#include "runtime/types.h"

namespace gpubase {

// How much garbage a pool may hold, so that R's collector takes only a small share of a loop's
// time. It is 0 until collections become costly. Times are in seconds, on one clock.
class GarbageAllowance {
 public:
  [[nodiscard]] Size bytes() const { return bytes_; }

  // `garbage` is what had piled up before the collection.
  void after_quick_collection(double start, double end, Size garbage, Size most);
  // It grows if the last one is too recent, which may make this one needless.
  void before_full_collection(double now, Size garbage, Size most);
  // How many quick collections to try in its place.
  [[nodiscard]] int further_quick_collections() const;
  void after_full_collection(double start, double end);

 private:
  void grow(Size garbage, Size most);

  Size bytes_ = 0;
  double last_end_ = 0;
  // When the first quick collection after the last full one began, or 0.
  double cycle_start_ = 0;
  double quick_seconds_ = 0;
  // Until one has been timed, that of a session with a few packages.
  double full_seconds_ = 0.05;
};

}  // namespace gpubase
