#pragma once

#include "array/expression.h"
#include "exec/team.h"
#include "models/design.h"
#include "models/query.h"

namespace gpubase {

struct ModelInput {
  // Null if there is a design instead.
  Expr x;
  Size rows;
  Size columns;
  Expr y;
  Expr weights;  // may be null
  Expr offset;   // may be null
  std::shared_ptr<const Design> design{};
};

// The parts, one after another, shared among the team. What fits on a device stays there, and the
// rest passes through it for each query. With `must_stay`, that is a memory error.
std::unique_ptr<Rows> place_rows(const Team& team, const std::vector<ModelInput>& parts,
                                 bool must_stay);

}  // namespace gpubase
