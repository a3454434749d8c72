#pragma once

#include <functional>
#include <map>

#include "recording/graph.h"

namespace gpubase::recording {

// Writes single elements of steps as formulas in single numbers.
class Elements {
 public:
  // What stands for an element of an input. It may be no term.
  using OfInput = std::function<Term(Term input, Size element)>;

  Elements(Graph& to, OfInput of_input) : to_(to), of_input_(std::move(of_input)) {}

  // No term if an input gives none, or if the element comes from a scan or from a square matrix.
  Term at(Term x, Size element);

 private:
  Term find(Term x, Size element);
  // The operation between all the terms, or no term if one is missing.
  Term combined(std::string_view name, const std::vector<Term>& terms);

  Graph& to_;
  OfInput of_input_;
  std::map<std::pair<Id, Size>, Term> found_;
};

}  // namespace gpubase::recording
