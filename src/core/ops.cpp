#include "core/ops.h"

#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "core/error.h"

namespace gpubase {
namespace {

using Int = std::int32_t;
using Byte = std::uint8_t;

template <DType type>
using Element =
    std::conditional_t<type == DType::kDouble, double,
                       std::conditional_t<type == DType::kFloat, float,
                                          std::conditional_t<type == DType::kRaw, Byte, Int>>>;

// A loop of a fixed length over separate memory is one that compilers vectorise at -O2.
template <class Out, class Compute>
void fill(Out* result, Size count, const Compute& compute) {
  constexpr Size kRun = 16;
  Size at = 0;
  for (; at + kRun <= count; at += kRun) {
    Out run[kRun];
    for (Size i = 0; i < kRun; ++i) run[i] = static_cast<Out>(compute(at + i));
    std::memcpy(result + at, run, sizeof run);
  }
  for (; at < count; ++at) result[at] = static_cast<Out>(compute(at));
}

class Table {
 public:
  template <DType in, DType out, class Function>
  void add(std::string_view name, std::string_view kernel, Function function) {
    using In = Element<in>;
    constexpr int kArity = std::is_invocable_v<Function, In> ? 1 : 2;
    // Each row has a lambda type of its own, so this is how a plain function pointer reaches it.
    static const Function kept = function;
    const Loop loop = [](const void* const* operands, void* result, Size count) {
      const auto* a = static_cast<const In*>(operands[0]);
      const auto* b = static_cast<const In*>(operands[kArity - 1]);
      fill(static_cast<Element<out>*>(result), count, [a, b](Size i) {
        if constexpr (kArity == 1) {
          static_cast<void>(b);
          return kept(a[i]);
        } else {
          return kept(a[i], b[i]);
        }
      });
    };
    rows.push_back({name, kArity, in, out, kernel, loop});
  }

  template <class Function>
  void real(std::string_view name, std::string_view kernel, Function function) {
    add<DType::kDouble, DType::kDouble>(name, kernel, function);
    add<DType::kFloat, DType::kFloat>(name, kernel, function);
  }

  template <DType in, DType out, class Function>
  void cast(std::string_view kernel, Function function) {
    add<in, out>(type_name(out), kernel, function);
  }

  std::vector<Op> rows;
};

void add_arithmetic(Table& table) {
  table.real("+", "a + b", [](auto a, auto b) { return a + b; });
  table.real("-", "a - b", [](auto a, auto b) { return a - b; });
  table.real("*", "a * b", [](auto a, auto b) { return a * b; });
  table.real("abs", "fabs(a)", [](auto a) { return std::abs(a); });
  table.real("round", "rint(a)", [](auto a) { return std::rint(a); });
  table.real("exceeds", "a > b ? 1 : 0", [](auto a, auto b) { return a > b ? 1 : 0; });
  table.real("xlogx", "a > 0 ? a * log(a) : 0", [](auto a) { return a > 0 ? a * std::log(a) : 0; });
}

template <DType whole>
void add_casts_from_whole(Table& table) {
  table.cast<whole, DType::kDouble>("a == NA_INTEGER ? NA_DOUBLE : (double)a", [](Int a) {
    return a == kIntegerNa ? double_na() : static_cast<double>(a);
  });
  table.cast<whole, DType::kFloat>("a == NA_INTEGER ? NA_FLOAT : (float)a", [](Int a) {
    return a == kIntegerNa ? float_na() : static_cast<float>(a);
  });
}

template <DType real>
void add_casts_from_real(Table& table) {
  table.cast<real, DType::kInteger>("fabs(a) < 2147483648.0f ? (int)a : NA_INTEGER", [](auto a) {
    return std::abs(a) < 2147483648.0F ? static_cast<Int>(a) : kIntegerNa;
  });
  table.cast<real, DType::kLogical>("a != a ? NA_INTEGER : a != 0", [](auto a) {
    return std::isnan(a) ? kIntegerNa : static_cast<Int>(a != 0);
  });
}

void add_casts(Table& table) {
  add_casts_from_whole<DType::kInteger>(table);
  add_casts_from_whole<DType::kLogical>(table);
  add_casts_from_real<DType::kDouble>(table);
  add_casts_from_real<DType::kFloat>(table);
  table.cast<DType::kDouble, DType::kFloat>("is_na_double(a) ? NA_FLOAT : (float)a", [](double a) {
    return is_na(a) ? float_na() : static_cast<float>(a);
  });
  table.cast<DType::kFloat, DType::kDouble>("is_na_float(a) ? NA_DOUBLE : (double)a", [](float a) {
    return is_na(a) ? double_na() : static_cast<double>(a);
  });
  table.cast<DType::kLogical, DType::kInteger>("a", [](Int a) { return a; });
  table.cast<DType::kInteger, DType::kLogical>("a == NA_INTEGER ? a : a != 0", [](Int a) {
    return a == kIntegerNa ? a : static_cast<Int>(a != 0);
  });
}

std::vector<Op> make_table() {
  Table table;
  add_casts(table);
  add_arithmetic(table);
  return table.rows;
}

}  // namespace

const Op& find_op(std::string_view name, DType operand) {
  static const std::vector<Op> table = make_table();
  for (const Op& op : table) {
    if (op.operand == operand && op.name == name) return op;
  }
  throw Error(ErrorKind::kInput, "`" + std::string(name) + "` is not defined for " +
                                     std::string(type_name(operand)) + " values.");
}

void convert(void* to, DType to_type, const void* from, DType from_type, Size count) {
  if (to_type != from_type) {
    find_op(type_name(to_type), from_type).loop(&from, to, count);
  } else if (count > 0) {
    std::memcpy(to, from, count * size_of(to_type));
  }
}

}  // namespace gpubase
