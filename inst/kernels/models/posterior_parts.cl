// What a regression's log posterior has besides a pass over the rows, for kernels and for C++.

// As in src/models/prior.h.
typedef struct {
  i64 size, centred;
  __global const double *location, *scale, *freedom, *centre;
} PriorParts;

// As in src/models/posterior/auxiliary.h. Its prior has one number of each kind.
typedef struct {
  i64 distribution, distinct;
  double weight, log_response, prior_location, prior_scale, prior_freedom, prior_rate;
  __global const double *counts, *count_weights;
} AuxiliaryParts;

// At a value of the auxiliary parameter, the whole is precision * (what a pass gives) + rest.
typedef struct {
  double precision, precision_slope, rest, rest_slope;
} AuxiliaryTerms;
