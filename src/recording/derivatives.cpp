// The reverse sweep. A step's adjoint is the derivative of the result by that step.

#include "recording/derivatives.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <unordered_map>

#include "exec/pieces.h"
#include "recording/formulas.h"
#include "recording/rules.h"
#include "runtime/host.h"

namespace gpubase::recording {
namespace {

constexpr Id kStepsPerPoll = 1 << 14;
// The adjoint of a gather of fewer elements joins those of the others from the same step.
constexpr Size kLeastLoneGather = 1024;

// A sum that overflows only costs a needless copy.
bool is_finite(const Resident& numbers) {
  if (!numbers.is_finite) {
    const Array& array = numbers.array;
    const Summary sum = array.device->arrays().reduce({{array.expression(), Statistic::kTotal}})[0];
    numbers.is_finite = sum.missing == 0 && std::isfinite(sum.total.value());
  }
  return *numbers.is_finite;
}

bool is_constant_with_gaps(const Step& step) {
  if (step.kind == Kind::kConstant && step.resident) return !is_finite(*step.resident);
  const double* numbers = step.numbers.get();
  std::atomic<bool> are_finite{true};
  run_ranges(numbers != nullptr ? step.length : 0, kMiB / 8, [&](Size first, Size count) {
    const auto is_finite = [](double x) { return std::isfinite(x); };
    if (!std::all_of(numbers + first, numbers + first + count, is_finite)) are_finite = false;
  });
  return !are_finite;
}

// Rows with missing data that the function leaves out have an adjoint of 0, which must not meet NA.
Term without_missing(Term factor) {
  return is_constant_with_gaps(factor.step()) ? choose(call("is.finite", factor), factor, 0.0)
                                              : factor;
}

// The upper triangle, with half of the diagonal.
Term upper_half(Term matrix, Size order) {
  std::vector<double> shares(order * order);
  for (Size column = 0; column < order; ++column) {
    std::fill_n(&shares[column * order], column, 1.0);
    shares[column * (order + 1)] = 0.5;
  }
  return times_or_zero(matrix, matrix.graph->constant(std::move(shares)));
}

class Sweep {
 public:
  explicit Sweep(Term result) : graph_(*result.graph), adjoints_(result.id + 1) {
    adjoints_.back() = graph_.number(1);
  }

  Term back_to(Term parameters) {
    for (auto id = static_cast<Id>(adjoints_.size()) - 1; id > parameters.id; --id) {
      if (id % kStepsPerPoll == 0) host().poll_interrupt();
      if (const Term adjoint = total_of(id)) pass_on({&graph_, id}, adjoint);
    }
    const Term found = total_of(parameters.id);
    return found ? found : graph_.number(0, parameters.length());
  }

 private:
  // A loop reads a vector's elements one by one. Their adjoints are scattered once for all.
  struct Scattered {
    std::vector<Term> parts;
    Positions positions;
  };

  void add(Term to, Term share) {
    Term& adjoint = adjoints_[to.id];
    adjoint = adjoint ? adjoint + share : share;
  }

  Term total_of(Id id) {
    if (const auto found = scattered_.find(id); found != scattered_.end()) {
      add({&graph_, id}, graph_.scatter(graph_.join(found->second.parts),
                                        std::move(found->second.positions), graph_[id].length));
      scattered_.erase(found);
    }
    return adjoints_[id];
  }

  static Positions positions_of(const Step& step, Size count) {
    return positions_from(count, [&](Size i) { return step.position(i); });
  }

  void pass_on(Term result, Term adjoint) {
    const Step& step = result.step();
    Size first = 0;
    for (std::size_t k = 0; k < step.operands.size(); ++k) {
      const Term operand{&graph_, step.operands[k]};
      first += operand.length();
      if (!operand.step().is_smooth) continue;
      if (step.kind == Kind::kJoin) {
        add(operand, graph_.slice(adjoint, first - operand.length(), operand.length()));
      } else if (step.kind == Kind::kGather && step.length < kLeastLoneGather) {
        Scattered& all = scattered_[operand.id];
        all.parts.push_back(adjoint);
        for (Size i = 0; i < step.length; ++i)
          all.positions.push_back(static_cast<std::int32_t>(step.position(i)));
      } else {
        add(operand, share_of(result, static_cast<int>(k), adjoint));
      }
    }
  }

  // What the operand `k` gets of the result's adjoint.
  Term share_of(Term result, int k, Term adjoint) {
    const Step& step = result.step();
    const Axis& axis = step.axis;
    const Term a{&graph_, step.operands[0]};
    switch (step.kind) {
      case Kind::kOperation:
        if (!step.op->takes_condition) return times_or_zero(adjoint, partial_derivative(result, k));
        return choose(call("is_true", k == 1 ? a : call("!", a)), adjoint, 0.0);
      case Kind::kSpread:
        return graph_.fold(adjoint, Fold::kSum, axis);
      case Kind::kFold:
        return step.option == static_cast<int>(Fold::kSum) ? graph_.spread(adjoint, axis)
                                                           : among_extremes(result, a, adjoint);
      case Kind::kScan:
        return reversed(graph_.scan(reversed(adjoint), axis.length));
      case Kind::kGather:
        if (step.resident) return graph_.scatter(adjoint, step.resident, a.length());
        return graph_.scatter(adjoint, positions_of(step, step.length), a.length());
      case Kind::kScatter:
        if (step.resident) return graph_.gather(adjoint, step.resident);
        return graph_.gather(adjoint, positions_of(step, a.length()));
      case Kind::kProduct:
        return of_product(step, k, adjoint);
      case Kind::kSolve: {
        const Term of_right = graph_.solve(transposed(a, axis.inner), adjoint, axis.inner);
        if (k == 1) return of_right;
        return -graph_.product(of_right, result, {axis.inner, axis.outer, axis.inner}, kRight);
      }
      case Kind::kCholesky:
        return of_cholesky(result, adjoint, axis.inner);
      case Kind::kLogDeterminant:
        return graph_.solve(transposed(a, axis.inner), adjoint * identity(axis.inner), axis.inner);
      case Kind::kInput:
      case Kind::kConstant:
      case Kind::kJoin:
      case Kind::kDeterminantSign:
        break;
    }
    return graph_.number(0, a.length());
  }

  Term reversed(Term x) {
    const Size last = x.length() - 1;
    return graph_.gather(x, positions_from(x.length(), [&](Size i) { return last - i; }));
  }

  Term identity(Size order) {
    std::vector<double> numbers(order * order);
    for (Size j = 0; j < order; ++j) numbers[j * (order + 1)] = 1;
    return graph_.constant(std::move(numbers));
  }

  // Ties share it equally.
  Term among_extremes(Term result, Term values, Term adjoint) {
    const Axis& axis = result.step().axis;
    const Term is_extreme = values == graph_.spread(result, axis);
    return times_or_zero(graph_.spread(adjoint / graph_.fold(is_extreme, Fold::kSum, axis), axis),
                         is_extreme);
  }

  // For C = A B, those of A and B are G B' and A' G.
  Term of_product(const Step& step, int k, Term adjoint) {
    const auto [m, depth, n] = step.axis;
    const Term other = without_missing({&graph_, step.operands[1 - k]});
    if (k == 0) {
      if (step.option == kLeft) return graph_.product(other, adjoint, {depth, n, m}, kRight);
      return graph_.product(adjoint, other, {m, n, depth},
                            step.option == kRight ? kNeither : kRight);
    }
    if (step.option == kRight) return graph_.product(adjoint, other, {n, m, depth}, kLeft);
    return graph_.product(other, adjoint, {depth, m, n}, step.option == kLeft ? kNeither : kLeft);
  }

  // With A = U'U and S = inv(U) half(G U') inv(U'), the upper triangle of A gets half(S + S').
  Term of_cholesky(Term factor, Term adjoint, Size order) {
    const Term inner =
        upper_half(graph_.product(adjoint, factor, {order, order, order}, kRight), order);
    const Term both =
        graph_.solve(factor, transposed(graph_.solve(factor, inner, order), order), order);
    return upper_half(both + transposed(both, order), order);
  }

  Graph& graph_;
  std::vector<Term> adjoints_;
  std::unordered_map<Id, Scattered> scattered_;
};

}  // namespace

Term gradient(Term result, Term parameters) {
  if (!result.step().is_smooth) return result.graph->number(0, parameters.length());
  return Sweep(result).back_to(parameters);
}

}  // namespace gpubase::recording
