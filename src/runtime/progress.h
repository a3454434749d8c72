#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace gpubase {

// How far the work of a call has got, for the host to show when it is polled. Of nested ones, the
// outermost counts.
class Progress {
 public:
  enum class Unit : std::uint8_t { kElements, kMultiplyAdds, kRows, kLambdas };

  Progress(std::string label, Unit unit, double total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Null if there is none.
  static const Progress* current();
  // From any thread. Work in another unit is a detail of the step at hand, and is not counted.
  static void advance(Unit unit, double amount);

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] double fraction() const;

 private:
  std::string label_;
  Unit unit_;
  double total_;
  std::atomic<std::int64_t> billionths_{0};
};

}  // namespace gpubase
