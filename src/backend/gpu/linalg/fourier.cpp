#include <array>
#include <cmath>
#include <locale>
#include <sstream>
#include <vector>

#include "backend/gpu/array/tiles.h"
#include "backend/gpu/kernel_types.h"
#include "backend/gpu/linalg/gpu_linalg.h"

namespace gpubase::gpu {
namespace {

constexpr Size kLargestPrime = 13;
// A pass does about so many multiply-adds for each number.
constexpr double kWorkOfNumber = 100;

// Writes a small transform as a straight line of code, by Cooley and Tukey's recursion.
class Codelet {
 public:
  static std::string function(const char* name, Size length) {
    Codelet codelet;
    std::vector<Number> numbers;
    for (Size j = 0; j < length; ++j) {
      const std::string at = '[' + std::to_string(j) + ']';
      numbers.push_back(codelet.named({"re" + at, "im" + at}));
    }
    numbers = codelet.transform(numbers);
    for (Size k = 0; k < length; ++k) {
      codelet.text_ << "  re[" << k << "] = " << numbers[k][0] << ";\n  im[" << k
                    << "] = " << numbers[k][1] << ";\n";
    }
    return "HELPER void " + std::string(name) + "(real* re, real* im) {\n" + codelet.text_.str() +
           "}\n";
  }

 private:
  // The text of the real and the imaginary part.
  using Number = std::array<std::string, 2>;

  Number named(const Number& value) {
    const std::string id = std::to_string(count_++);
    text_ << "  const real r" << id << " = " << value[0] << ", i" << id << " = " << value[1]
          << ";\n";
    return {'r' + id, 'i' + id};
  }

  static std::string constant(double value) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text.precision(std::numeric_limits<double>::max_digits10);
    text << "(real)(" << value << ')';
    return text.str();
  }

  // sum + x * exp(-2 pi i power / length)
  Number add_turned(const Number& sum, const Number& x, Size power, Size length) {
    power %= length;
    if (4 * power % length == 0) {
      const Size quarters = 4 * power / length;
      const Size other = quarters % 2;
      return named({sum[0] + (quarters < 2 ? " + " : " - ") + x[other],
                    sum[1] + (quarters % 3 == 0 ? " + " : " - ") + x[1 - other]});
    }
    const double angle =
        -2 * std::acos(-1.0) * static_cast<double>(power) / static_cast<double>(length);
    const auto mad = [](const std::string& a, double b, const std::string& c) {
      return "MAD(" + a + ", " + constant(b) + ", " + c + ')';
    };
    return named({mad(x[0], std::cos(angle), mad(x[1], -std::sin(angle), sum[0])),
                  mad(x[1], std::cos(angle), mad(x[0], std::sin(angle), sum[1]))});
  }

  std::vector<Number> transform(const std::vector<Number>& numbers) {
    const auto length = static_cast<Size>(numbers.size());
    if (length == 1) return numbers;
    Size prime = 2;
    while (length % prime != 0) ++prime;
    std::vector<Number> result(length);
    for (Size j = 0; j < prime; ++j) {
      std::vector<Number> some;
      for (Size at = j; at < length; at += prime) some.push_back(numbers[at]);
      some = transform(some);
      for (Size k = 0; k < length; ++k) {
        const Number& x = some[k % (length / prime)];
        result[k] = j == 0 ? x : add_turned(result[k], x, j * k, length);
      }
    }
    return result;
  }

  std::ostringstream text_;
  int count_ = 0;
};

}  // namespace

Size GpuLinalg::largest_fourier_prime() const { return kLargestPrime; }

void GpuLinalg::fourier_pass(const FourierPass& pass, const Planes& from, const Planes& to) {
  const bool is_complex = from.imaginary != nullptr;
  const GpuDevice::Launcher launch = gpu_.prepare([&](Size group) {
    while ((group * pass.second + pass.first) * size_of(pass.type) > gpu_.limits().local_memory)
      group /= 2;
    return KernelSpec{
        "linalg/fourier",
        group,
        define("real", kernel_type(pass.type)) + define({{"FIRST", pass.first},
                                                         {"SECOND", pass.second},
                                                         {"IS_COMPLEX", is_complex ? 1 : 0}}),
        {},
        "",
        [&] {
          return Codelet::function("transform_first", pass.first) +
                 Codelet::function("transform_second", pass.second);
        }};
  });
  const Size each = launch.group_size / (pass.second == 1 ? 1 : pass.first);
  const Size tasks = pass.tasks_of_block() * pass.outer;
  Pace pace = pace_for(gpu_, pass.type, kWorkOfNumber * static_cast<double>(each * pass.radix()),
                       gpu_.limits().compute_units);
  pace.most = kMostGroups;
  run_in_pieces(&gpu_, ceil_div(tasks, each), pace, [&](Size first, Size count) {
    launch(count,
           Arguments()
               .add(*from.real, is_complex ? *from.imaginary : *from.real, *to.real, *to.imaginary,
                    pass.stride, pass.length, pass.period, pass.tasks_of_block(), tasks, first)
               .moves(first == 0 ? pass.bytes() : 0));
  });
}

}  // namespace gpubase::gpu
