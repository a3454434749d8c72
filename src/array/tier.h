#pragma once

#include <atomic>
#include <cstdint>

namespace gpubase {

// How a GPU computes an expression. Both ways give the same bits.
enum class Tier : std::uint8_t {
  kAutomatic,  // interpreted, until a kernel of its own has paid and is ready
  kInterpreted,
  kCompiled,
};

// Users never change it, but tests and the benchmarks of later calls do.
inline std::atomic<Tier> chosen_tier{Tier::kAutomatic};

// For as long as it lives.
class ChosenTier {
 public:
  explicit ChosenTier(Tier tier) : before_(chosen_tier.exchange(tier)) {}
  ChosenTier(const ChosenTier&) = delete;
  ChosenTier& operator=(const ChosenTier&) = delete;
  ~ChosenTier() { chosen_tier = before_; }

 private:
  Tier before_;
};

}  // namespace gpubase
