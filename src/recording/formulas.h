#pragma once

#include <limits>
#include <numeric>
#include <type_traits>

#include "recording/graph.h"

// Notation for formulas in terms and numbers.
namespace gpubase::recording {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kPi = 3.141592653589793;

inline Term as_term(Graph& /*graph*/, Term x) { return x; }
inline Term as_term(Graph& graph, double x) { return graph.number(x); }
inline Graph* graph_of(Term x) { return x.graph; }
inline Graph* graph_of(double /*x*/) { return nullptr; }

template <class... Operands>
using IfAnyIsTerm = std::enable_if_t<(std::is_same_v<Operands, Term> || ...), Term>;

template <class... Operands>
IfAnyIsTerm<Operands...> call(std::string_view name, Operands... operands) {
  Graph* graph = nullptr;
  ((graph = graph != nullptr ? graph : graph_of(operands)), ...);
  return graph->apply(name, {as_term(*graph, operands)...});
}

#define GPUBASE_TERM_OPERATOR(symbol)           \
  template <class A, class B>                   \
  IfAnyIsTerm<A, B> operator symbol(A a, B b) { \
    return call(#symbol, a, b);                 \
  }
GPUBASE_TERM_OPERATOR(+)
GPUBASE_TERM_OPERATOR(-)
GPUBASE_TERM_OPERATOR(*)
GPUBASE_TERM_OPERATOR(/)
GPUBASE_TERM_OPERATOR(==)
GPUBASE_TERM_OPERATOR(!=)
GPUBASE_TERM_OPERATOR(<)
GPUBASE_TERM_OPERATOR(<=)
GPUBASE_TERM_OPERATOR(>)
GPUBASE_TERM_OPERATOR(>=)
GPUBASE_TERM_OPERATOR(&)
#undef GPUBASE_TERM_OPERATOR

inline Term operator-(Term a) { return call("negate", a); }
inline Term exp(Term a) { return call("exp", a); }
inline Term log(Term a) { return call("log", a); }
inline Term log1p(Term a) { return call("log1p", a); }
inline Term sqrt(Term a) { return call("sqrt", a); }
inline Term square(Term a) { return call("square", a); }
inline Term lgamma(Term a) { return call("lgamma", a); }

// It is 0 if either is, even if the other is infinite or NaN.
inline Term times_or_zero(Term a, Term b) { return call("times_or_zero", a, b); }

template <class Yes, class No>
Term choose(Term test, Yes yes, No no) {
  return call("ifelse", test, yes, no);
}

inline Term sum(Term x) { return x.graph->fold(x, Fold::kSum, {1, x.length(), 1}); }

// position(i) for each i below `count`.
template <class Position>
Positions positions_from(Size count, const Position& position) {
  Positions all(count);
  for (Size i = 0; i < count; ++i) all[i] = static_cast<std::int32_t>(position(i));
  return all;
}

inline Term transposed(Term x, Size rows) {
  const Size columns = x.length() / rows;
  return x.graph->gather(
      x, positions_from(x.length(), [&](Size i) { return i / columns + i % columns * rows; }));
}

}  // namespace gpubase::recording
