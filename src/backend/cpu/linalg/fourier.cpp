// A thread takes a tile of tasks side by side, and does their transforms in its cache, again by
// Stockham's passes.

#include "backend/cpu/linalg/fourier.h"

#include <array>
#include <complex>
#include <utility>
#include <vector>

namespace gpubase::cpu {
namespace {

constexpr Size kTileTasks = 16;
constexpr Size kThreadNumbers = 16 * kKiB;
// Twiddle factors come from products of two, each at most so many steps from an exact one.
constexpr Size kMostSteps = 16;

std::complex<double> root(Size power, Size length) {
  return std::polar(
      1.0, -2 * std::acos(-1.0) * static_cast<double>(power) / static_cast<double>(length));
}

template <class Real>
struct Numbers {
  // The vectors that every CPU has.
  using Part [[gnu::vector_size(16)]] = Real;
  static constexpr Size kLanes = 16 / sizeof(Real);

  Part re;
  Part im;

  Numbers operator+(const Numbers& other) const { return {re + other.re, im + other.im}; }
  Numbers operator-(const Numbers& other) const { return {re - other.re, im - other.im}; }
  Numbers operator*(const Numbers& other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  [[nodiscard]] Numbers times_i() const { return {-im, re}; }

  void set(Size lane, std::complex<double> value) {
    re[lane] = static_cast<Real>(value.real());
    im[lane] = static_cast<Real>(value.imag());
  }
};

template <class Real>
class Tile {
 public:
  using Vector = Numbers<Real>;
  static constexpr Size kLanes = Vector::kLanes;
  static constexpr Size kWidth = kTileTasks / kLanes;

  static std::vector<Vector> roots_of(Size radix) {
    std::vector<Vector> roots(radix);
    for (Size k = 0; k < radix * kLanes; ++k)
      roots[k / kLanes].set(k % kLanes, root(k / kLanes, radix));
    return roots;
  }

  Tile(const FourierPass& pass, const std::vector<Vector>& roots)
      : pass_(pass), radix_(pass.radix()), roots_(roots), now_(radix_ * kWidth), next_(now_) {}

  // Lanes beyond `count` repeat the last task.
  void run(Size first, Size count, const Planes& from, const Planes& to) {
    const Size block = pass_.tasks_of_block();
    for (Size k = 0; k < kTileTasks; ++k) {
      const Size task = first + std::min(k, count - 1);
      const Size row = task / pass_.stride;
      sources_[k] = task + task / block * (radix_ - 1) * block;
      targets_[k] = task + row * (radix_ - 1) * pass_.stride;
      powers_[k] = row % (pass_.length / radix_);
    }
    read(from);
    for (Size length = radix_, stride = kWidth; length > 1;) {
      Size factor = length % 4 == 0 ? 4 : 2;
      while (length % factor != 0) ++factor;
      for (Size p = 0; p < length / factor; ++p) butterflies(factor, length, stride, p);
      now_.swap(next_);
      length /= factor;
      stride *= factor;
    }
    if (pass_.length > radix_) turn();
    write(to);
  }

 private:
  static bool are_neighbours(const std::array<Size, kTileTasks>& places) {
    for (Size k = 1; k < kTileTasks; ++k) {
      if (places[k] != places[0] + k) return false;
    }
    return true;
  }

  void read(const Planes& from) {
    const auto* re = static_cast<const Real*>(from.real->handle);
    const auto* im = from.imaginary ? static_cast<const Real*>(from.imaginary->handle) : nullptr;
    const Size step = pass_.tasks_of_block();
    const bool is_whole = are_neighbours(sources_);
    for (Size j = 0; j < radix_; ++j) {
      for (Size w = 0; w < kWidth; ++w) {
        Vector x{};
        if (is_whole) {
          std::memcpy(&x.re, re + sources_[w * kLanes] + j * step, sizeof x.re);
          if (im != nullptr) std::memcpy(&x.im, im + sources_[w * kLanes] + j * step, sizeof x.im);
        }
        for (Size lane = 0; !is_whole && lane < kLanes; ++lane) {
          const Size at = sources_[w * kLanes + lane] + j * step;
          x.re[lane] = re[at];
          if (im != nullptr) x.im[lane] = im[at];
        }
        now_[j * kWidth + w] = x;
      }
    }
  }

  void write(const Planes& to) const {
    auto* re = static_cast<Real*>(to.real->handle);
    auto* im = static_cast<Real*>(to.imaginary->handle);
    const Size step = pass_.stride;
    if (are_neighbours(targets_)) {
      for (Size at = 0; at < radix_ * kWidth; ++at) {
        const Size target = targets_[at % kWidth * kLanes] + at / kWidth * step;
        std::memcpy(re + target, &now_[at].re, sizeof(now_[at].re));
        std::memcpy(im + target, &now_[at].im, sizeof(now_[at].im));
      }
      return;
    }
    for (Size task = 0; task < kTileTasks; ++task) {
      for (Size k = 0; k < radix_; ++k) {
        const Vector& x = now_[k * kWidth + task / kLanes];
        re[targets_[task] + k * step] = x.re[task % kLanes];
        im[targets_[task] + k * step] = x.im[task % kLanes];
      }
    }
  }

  void butterflies(Size factor, Size length, Size stride, Size p) {
    const Vector* x = &now_[stride * p];
    Vector* y = &next_[stride * factor * p];
    const Size apart = stride * (length / factor);
    const Size power = radix_ / length * p;
    for (Size q = 0; q < stride && factor == 4; ++q) {
      const Vector even = x[q] + x[q + 2 * apart];
      const Vector even_gap = x[q] - x[q + 2 * apart];
      const Vector odd = x[q + apart] + x[q + 3 * apart];
      const Vector odd_gap = (x[q + apart] - x[q + 3 * apart]).times_i();
      y[q] = even + odd;
      y[q + stride] = (even_gap - odd_gap) * roots_[power];
      y[q + 2 * stride] = (even - odd) * roots_[2 * power];
      y[q + 3 * stride] = (even_gap + odd_gap) * roots_[3 * power];
    }
    for (Size q = 0; q < stride && factor == 2; ++q) {
      y[q] = x[q] + x[q + apart];
      y[q + stride] = (x[q] - x[q + apart]) * roots_[power];
    }
    for (Size q = 0; q < stride && factor % 2 == 1; ++q)
      odd_butterfly(factor, x + q, apart, y + q, stride, power);
  }

  // Results k and factor - k share their products.
  void odd_butterfly(Size factor, const Vector* x, Size apart, Vector* y, Size stride, Size power) {
    const Size unit = radix_ / factor;
    y[0] = x[0];
    for (Size j = 1; j <= factor / 2; ++j) {
      sums_[j] = x[j * apart] + x[(factor - j) * apart];
      gaps_[j] = (x[j * apart] - x[(factor - j) * apart]).times_i();
      y[0] = y[0] + sums_[j];
    }
    for (Size k = 1; k <= factor / 2; ++k) {
      Vector by_cosines = x[0];
      Vector by_sines{};
      for (Size j = 1, at = 0; j <= factor / 2; ++j) {
        at += k * unit - (at + k * unit >= radix_ ? radix_ : 0);
        const Vector& w = roots_[at];
        by_cosines = by_cosines + Vector{sums_[j].re * w.re, sums_[j].im * w.re};
        by_sines = by_sines + Vector{gaps_[j].re * w.im, gaps_[j].im * w.im};
      }
      y[k * stride] = (by_cosines + by_sines) * roots_[k * power];
      y[(factor - k) * stride] = (by_cosines - by_sines) * roots_[(factor - k) * power];
    }
  }

  void turn() {
    std::array<Vector, kWidth> step{};
    std::array<Vector, kWidth> leap{};
    std::array<Vector, kWidth> start{};
    std::complex<double> one_step;
    std::complex<double> one_leap;
    for (Size k = 0; k < kTileTasks; ++k) {
      if (k == 0 || powers_[k] != powers_[k - 1]) {
        one_step = root(powers_[k], pass_.length);
        if (radix_ > kMostSteps) one_leap = root(powers_[k] * kMostSteps, pass_.length);
      }
      step[k / kLanes].set(k % kLanes, one_step);
      leap[k / kLanes].set(k % kLanes, one_leap);
      start[k / kLanes].set(k % kLanes, 1);
    }
    for (Size first = 0; first < radix_; first += kMostSteps) {
      std::array<Vector, kWidth> factor = start;
      for (Size at = first * kWidth; at < std::min(first + kMostSteps, radix_) * kWidth;
           at += kWidth) {
        for (Size w = 0; w < kWidth; ++w) {
          now_[at + w] = now_[at + w] * factor[w];
          factor[w] = factor[w] * step[w];
        }
      }
      for (Size w = 0; w < kWidth; ++w) start[w] = start[w] * leap[w];
    }
  }

  const FourierPass& pass_;
  Size radix_;
  const std::vector<Vector>& roots_;
  std::vector<Vector> now_;
  std::vector<Vector> next_;
  std::array<Vector, kLargestFourierPrime / 2 + 1> sums_{};
  std::array<Vector, kLargestFourierPrime / 2 + 1> gaps_{};
  std::array<Size, kTileTasks> sources_{};
  std::array<Size, kTileTasks> targets_{};
  std::array<Size, kTileTasks> powers_{};
};

template <class Real>
void run_pass(const FourierPass& pass, const Planes& from, const Planes& to) {
  const auto roots = Tile<Real>::roots_of(pass.radix());
  const Size each = round_up(kThreadNumbers / pass.radix(), kTileTasks);
  run_ranges(pass.tasks_of_block() * pass.outer, each, [&](Size first, Size count) {
    Tile<Real> tile(pass, roots);
    for (Size at = first; at < first + count; at += kTileTasks)
      tile.run(at, std::min(kTileTasks, first + count - at), from, to);
  });
}

}  // namespace

void fourier_pass(const FourierPass& pass, const Planes& from, const Planes& to) {
  if (pass.type == DType::kFloat) return run_pass<float>(pass, from, to);
  run_pass<double>(pass, from, to);
}

}  // namespace gpubase::cpu
