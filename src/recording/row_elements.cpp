#include "recording/row_elements.h"

#include <algorithm>

namespace gpubase::recording {
namespace {

bool are_all_given(const std::vector<Term>& terms) {
  return std::all_of(terms.begin(), terms.end(), [](Term x) { return static_cast<bool>(x); });
}

// Graph::apply() makes these again where they are needed.
bool is_conversion(const Step& step) { return step.op->name == type_name(step.type); }

}  // namespace

Term Elements::at(Term x, Size element) {
  if (x.graph == &to_ && x.length() == 1 && x.step().kind == Kind::kOperation) return x;
  const auto known = found_.find({x.id, element});
  if (known != found_.end()) return known->second;
  return found_[{x.id, element}] = find(x, element);
}

Term Elements::combined(std::string_view name, const std::vector<Term>& terms) {
  if (!are_all_given(terms)) return {};
  Term all = terms.empty() ? to_.number(0) : terms.front();
  for (std::size_t k = 1; k < terms.size(); ++k) all = to_.apply(name, {all, terms[k]});
  return all;
}

Term Elements::find(Term x, Size element) {
  const Step& step = x.step();
  const auto operand = [&](std::size_t k) { return Term{x.graph, step.operands[k]}; };
  const auto [inner, length, outer] = step.axis;
  std::vector<Term> terms;
  switch (step.kind) {
    case Kind::kInput:
      return of_input_(x, element);
    case Kind::kConstant:
      if (step.is_number()) return to_.number(step.number);
      return step.numbers ? to_.number(step.numbers.get()[element]) : Term{};
    case Kind::kOperation:
      for (const Id id : step.operands) terms.push_back(at({x.graph, id}, element));
      if (!are_all_given(terms)) return {};
      return is_conversion(step) ? terms.front() : to_.apply(step.op->name, terms);
    case Kind::kSpread:
      return at(operand(0), element % inner + element / (inner * length) * inner);
    case Kind::kGather:
      return at(operand(0), step.position(element));
    case Kind::kJoin:
      for (std::size_t k = 0;; element -= operand(k++).length()) {
        if (element < operand(k).length()) return at(operand(k), element);
      }
    case Kind::kScatter:
      for (Size i = 0; i < operand(0).length(); ++i) {
        if (step.position(i) == element) terms.push_back(at(operand(0), i));
      }
      return combined("+", terms);
    case Kind::kFold: {
      for (Size j = 0; j < length; ++j)
        terms.push_back(at(operand(0), element % inner + (element / inner * length + j) * inner));
      const auto fold = static_cast<Fold>(step.option);
      return combined(fold == Fold::kSum ? "+" : fold == Fold::kLeast ? "pmin" : "pmax", terms);
    }
    case Kind::kProduct:
      for (Size j = 0, row = element % inner, column = element / inner; j < length; ++j) {
        terms.push_back(combined(
            "*",
            {at(operand(0), step.option == kLeft ? j + row * length : row + j * inner),
             at(operand(1), step.option == kRight ? column + j * outer : j + column * length)}));
      }
      return combined("+", terms);
    case Kind::kScan:
    case Kind::kSolve:
    case Kind::kCholesky:
    case Kind::kLogDeterminant:
    case Kind::kDeterminantSign:
      break;
  }
  return {};
}

}  // namespace gpubase::recording
