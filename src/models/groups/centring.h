#pragma once

#include "models/groups/group_term.h"

// Partial centring. Each level's effects are a function of standard numbers z, chosen so that z
// would be standard normal if the level's likelihood were the normal of GroupTerm, whatever the
// covariance is. A level with many rows is then centred, and one with few is not.
namespace gpubase {

// Some consecutive levels of a term.
struct LevelRun {
  const GroupTerm* term;
  Size first;
  Size count;
  // Of the covariance.
  const Matrix* root;
  // Multiplies the term's information and pull.
  double precision;
  // Those of all the term's levels, level by level, as are the arrays below.
  const double* standard;
};

void find_effects(const LevelRun& run, double* effects);

struct CentringSums {
  // Of the effects' prior, with the Jacobian.
  double log_density = 0;
  // The gradients of that and of the likelihood.
  Matrix by_root;
  double by_log_precision = 0;
};

CentringSums pull_back_effects(const LevelRun& run, const double* by_effects, double* by_standard);

}  // namespace gpubase
