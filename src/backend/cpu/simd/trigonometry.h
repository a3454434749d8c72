#pragma once

#include "backend/cpu/simd/series.h"

namespace gpubase::cpu::maths {
namespace {

// The sine and cosine of what is left of an angle after a whole number of quarter turns, which is
// in the low bits of `quarters`.
struct Turn {
  Vector sine;
  Vector cosine;
  Bits quarters;
};

}  // namespace

// NaN where our 122 bits of pi do not serve: beyond 2^30, and very near a multiple of pi / 2.
GPUBASE_STEP Turn turn_of(Vector x) {
  const Vector shifted = x * 0.6366197723675814 + kRounder, count = shifted - kRounder;
  const Vector exact = x - count * kQuarterTurn[0] - count * kQuarterTurn[1];
  const Pair third = exact_sum(exact, count * -kQuarterTurn[2]);
  const Pair fourth = exact_sum(third.head, count * -kQuarterTurn[3]);
  const Mask is_served = both(fabs(x) < 0x1p30, fabs(fourth.head) >= fabs(count) * 0x1p-62);
  const Vector rest = fourth.head, error = is_served ? third.tail + fourth.tail : splat(kNan);
  const Vector square = rest * rest;
  const Pair parabola = exact_sum(splat(1), -0.5 * square);
  const Vector sine = rest + (rest * square * polynomial(kSine, square) + error * parabola.head);
  const Vector late = square * square * polynomial(kCosine, square);
  return {x == 0 ? x : sine, parabola.head + (late + (parabola.tail - rest * error)),
          bits_of(shifted)};
}

GPUBASE_STEP Vector sine_after(const Turn& turn, Bits quarters) {
  return times_sign(has_low_bit(quarters) ? turn.cosine : turn.sine, from_bits(quarters << 62));
}

static inline Vector sin(Vector x) {
  const Turn turn = turn_of(x);
  return sine_after(turn, turn.quarters);
}

static inline Vector cos(Vector x) {
  const Turn turn = turn_of(x);
  return sine_after(turn, turn.quarters + 1);
}

static inline Vector tan(Vector x) {
  const Turn turn = turn_of(x);
  const Mask is_across = has_low_bit(turn.quarters);
  return (is_across ? -turn.cosine : turn.sine) / (is_across ? turn.sine : turn.cosine);
}

// The angle of a point with y >= 0, from the nearest axis or diagonal.
GPUBASE_STEP Vector upper_angle(Vector y, Vector x) {
  const Vector size = fabs(x);
  const Mask is_steep = y > 2 * size, is_flat = 2 * y <= size;
  const Vector ratio = (is_steep  ? -size
                        : is_flat ? y
                                  : y - size) /
                       (is_steep  ? y
                        : is_flat ? size
                                  : y + size);
  const Vector on_right = is_steep ? splat(2) : is_flat ? Vector{} : splat(1);
  const Vector eighths = x < 0 ? 4 - on_right : on_right, t = x < 0 ? -ratio : ratio;
  const Pair linear = exact_sum(eighths * kEighthTurn[0], t);
  const Vector square = t * t, small = eighths * kEighthTurn[1] + linear.tail;
  return linear.head + (t * square * polynomial(kAtan, square) + small);
}

static inline Vector atan(Vector x) { return times_sign(upper_angle(fabs(x), splat(1)), x); }

// NaN at the origin, and where a sum could overflow.
static inline Vector atan2(Vector y, Vector x) {
  return fabs(x) + fabs(y) < 0x1p1022 ? times_sign(upper_angle(fabs(y), x), y) : splat(kNan);
}

GPUBASE_STEP Vector other_side(Vector x) {
  const Pair square = exact_product(x, x);
  return sqrt(1 - square.head - square.tail);
}

static inline Vector asin(Vector x) { return times_sign(upper_angle(fabs(x), other_side(x)), x); }
static inline Vector acos(Vector x) { return upper_angle(other_side(x), x); }

}  // namespace gpubase::cpu::maths
