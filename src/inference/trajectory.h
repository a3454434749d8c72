#pragma once

#include <array>
#include <vector>

#include "linalg/host_dense.h"
#include "runtime/random.h"

namespace gpubase {

// A position, in coordinates where the metric is the identity.
struct Site {
  Vector position;
  Vector gradient;
  double log_density = 0;
};

struct Transition {
  double accept = 0;
  double step_size = 0;
  double energy = 0;
  int depth = 0;
  int steps = 0;
  bool diverged = false;
};

// One transition of multinomial NUTS (Hoffman and Gelman 2014; Betancourt 2017), without recursion,
// so that it can stop whenever it needs a gradient.
//
// A step is split (Shahbaba, Lan, Johnson and Neal 2014; Casas, Sanz-Serna and Shaw 2022). Under a
// standard normal the motion is a rotation, which is followed exactly, and only the rest of the
// gradient kicks. So a posterior that is nearly normal takes long steps in any dimension.
class Trajectory {
 public:
  Trajectory(Size dimensions, int most_depth, RandomStream& random);

  void begin(const Site& from, double step_size);
  // The caller fills in the gradient and log density here, and then calls advance().
  Site& pending() { return ends_[direction_].site; }
  // Returns whether another gradient is needed.
  bool advance();

  [[nodiscard]] const Site& chosen() const { return whole_.chosen; }
  [[nodiscard]] Transition transition() const;

 private:
  struct End {
    Site site;
    Vector momentum;
  };

  // A run of 2^depth steps, in the order in which they were made.
  struct Span {
    Vector first_momentum;
    Vector last_momentum;
    Vector total_momentum;
    Site chosen;
    double chosen_energy = 0;
    double log_weight = 0;
    int depth = 0;
  };

  void start_doubling();
  void start_step();
  void kick(End& end) const;
  void start_span(Span& span, const End& end, double energy) const;
  // Returns false if the joined span makes a U-turn.
  bool join(Span& earlier, Span& later, bool favour_later);
  [[nodiscard]] double sign() const { return direction_ == 1 ? 1 : -1; }

  int most_depth_;
  RandomStream& random_;
  double step_size_ = 0;
  double cosine_ = 1;
  double sine_ = 0;
  double first_energy_ = 0;
  std::array<End, 2> ends_;  // backward, forward
  int direction_ = 1;
  Span whole_;
  // The unfinished doubling, as spans of falling depth. Their vectors are reused.
  std::vector<Span> spans_;
  int open_spans_ = 0;
  double total_accept_ = 0;
  int steps_ = 0;
  bool diverged_ = false;
};

}  // namespace gpubase
