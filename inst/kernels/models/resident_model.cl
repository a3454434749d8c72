// What advance.cl knows of a regression, for kernels and for C++.
typedef struct {
  Sampling sampling;
  // The pass takes `parameters`, and gives a partial sum of `width` for each of its `row_groups`.
  // A chain's sums are within `reach` of its first.
  i64 coefficients, parameters, has_auxiliary, row_groups, width, reach, keeps_levels;
  // As in PriorParts and AuxiliaryParts. Their arrays follow each other among the numbers.
  i64 centred, distribution, distinct;
  double weight, log_response, prior_location, prior_scale, prior_freedom, prior_rate;
  // In a chain's work.
  i64 own, bounded, totals, passed, by_own, found, centring, work;
} ResidentModel;
