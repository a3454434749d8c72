#pragma once

// A row's body is written once, in what C++ and OpenCL C have in common. It is compiled here for
// the CPU, and kept as text for the GPUs. Constants that are not whole need a cast to `real`.

#include <cmath>
#include <vector>

#include "array/ops.h"

#define GPUBASE_FUNCTION(...)                                                                \
  [](auto result, [[maybe_unused]] auto a, [[maybe_unused]] auto b, [[maybe_unused]] auto c, \
      [[maybe_unused]] auto d) -> decltype(result) {                                         \
    using real [[maybe_unused]] = decltype(c);                                               \
    __VA_ARGS__                                                                              \
  }
#define GPUBASE_BODY(...) #__VA_ARGS__, GPUBASE_FUNCTION(__VA_ARGS__)
#define GPUBASE_VALUE(...) "{ return " #__VA_ARGS__ "; }", GPUBASE_FUNCTION(return __VA_ARGS__;)

namespace gpubase::ops {

// The names that bodies may use; see also inst/kernels/prelude/common.cl.
using i64 = Size;
constexpr std::int32_t NA_INTEGER = kIntegerNa;
constexpr std::int32_t LARGEST_INTEGER = std::numeric_limits<std::int32_t>::max();
constexpr float FLOAT_INFINITY = std::numeric_limits<float>::infinity();
constexpr float FLOAT_NAN = std::numeric_limits<float>::quiet_NaN();
constexpr double PI = 3.141592653589793;
inline const double NA_DOUBLE = double_na();
inline const float NA_FLOAT = float_na();
inline bool is_na_double(double x) { return is_na(x); }
inline bool is_na_float(float x) { return is_na(x); }
using std::ceil, std::copysign, std::erfc, std::exp, std::fabs, std::floor, std::fma, std::fmod,
    std::isfinite, std::isinf, std::log, std::log1p, std::pow, std::rint;

// Op::weight of a call to the maths library, and of a body with several.
constexpr int kLibraryCall = 4;
constexpr int kLongBody = 12;

struct Traits {
  int weight = 1;
  Warning warning = Warning::kNone;
  bool is_random = false;
  int library_work = 0;
};

class Table {
 public:
  template <int arity, DType in, DType out = in, Missing missing = Missing::kSpreads,
      DType first = in, class Function>
  void add(std::string_view name, std::string_view body, Function function, Traits traits = {}) {
    using Row = Loops<arity, Element<first>, Element<in>, Element<out>>;
    // Each row has a lambda type of its own, so this is how a plain function pointer reaches it.
    static const Function kept = function;
    const Loop loop = [](const void* const* operands, void* result, Size count) {
      Row::template run<missing == Missing::kSpreads>(kept, operands, result, count);
    };
    rows_.push_back(
        {static_cast<int>(rows_.size()), name, arity, in, out, first != in, missing, traits.warning,
            traits.weight, traits.is_random, traits.library_work, body, loop, Row::check});
  }

  // For doubles and floats, with a result of the same type.
  template <int arity, Missing missing = Missing::kSpreads, class Function>
  void real(std::string_view name, std::string_view body, Function function, Traits traits = {}) {
    add<arity, DType::kDouble, DType::kDouble, missing>(name, body, function, traits);
    add<arity, DType::kFloat, DType::kFloat, missing>(name, body, function, traits);
  }

  [[nodiscard]] const std::vector<Op>& rows() const { return rows_; }

 private:
  template <int arity, class First, class In, class Out>
  struct Loops {
    // Operands beyond the arity repeat the last one. A missing fourth does not spread.
    explicit Loops(const void* const* operands)
        : a(static_cast<const First*>(operands[0])),
          b(static_cast<const In*>(operands[arity > 1 ? 1 : 0])),
          c(static_cast<const In*>(operands[arity > 2 ? 2 : arity - 1])),
          d(static_cast<const In*>(operands[arity - 1])) {}

    [[nodiscard]] bool has_missing(Size i) const {
      return is_missing(a[i]) || is_missing(b[i]) || is_missing(c[i]);
    }

    template <bool spreads, class Function>
    [[nodiscard]] Out compute(const Function& function, Size i) const {
      if (spreads && has_missing(i)) {
        if constexpr (std::is_same_v<In, Out>) {
          return is_missing(a[i]) ? a[i] : is_missing(b[i]) ? b[i] : c[i];
        }
        return na_of<Out>();
      }
      return function(Out{}, a[i], b[i], c[i], d[i]);
    }

    template <bool spreads, class Function>
    static void run(const Function& function, const void* const* operands, void* to, Size count) {
      const Loops in(operands);
      auto* result = static_cast<Out*>(to);
      Size at = 0;
      // A loop of a fixed length over separate memory is one that compilers vectorise at -O2.
      constexpr Size kRun = 16;
      for (; !spreads && at + kRun <= count; at += kRun) {
        Out run[kRun];
#pragma GCC unroll 4
        for (Size i = 0; i < kRun; ++i) run[i] = in.compute<spreads>(function, at + i);
        std::memcpy(result + at, run, sizeof run);
      }
      for (; at < count; ++at) result[at] = in.compute<spreads>(function, at);
    }

    static bool check(const void* const* operands, const void* result, Size count) {
      const Loops in(operands);
      for (Size i = 0; i < count; ++i) {
        if (is_missing(static_cast<const Out*>(result)[i]) && !in.has_missing(i)) return true;
      }
      return false;
    }

    const First* a;
    const In* b;
    const In* c;
    const In* d;
  };

  std::vector<Op> rows_;
};

void add_casts(Table& table);
void add_arithmetic(Table& table);
void add_logic(Table& table);
void add_maths(Table& table);
void add_complex(Table& table);
void add_distributions(Table& table);
void add_distribution_library(Table& table);
void add_random(Table& table);
void add_kernel_types(Table& table);

}  // namespace gpubase::ops
