// What chooses a row of families.cl, for kernels and for C++. R/models-distributions.R has the
// names in this order, and saved fits hold the numbers. `number` is double or float.

// NOLINTBEGIN(performance-enum-size): an enum of OpenCL C cannot name its type.
enum Distribution {
  BINOMIAL,
  NORMAL,
  POISSON,
  GAMMA,
  INVERSE_GAUSSIAN,
  NEGATIVE_BINOMIAL,
  POWER_VARIANCE
};

// Up to LOG, a link takes any predictor, and a change of 1 in it is always a large one.
enum LinkName { LOGIT, PROBIT, CAUCHIT, CLOGLOG, LOG, IDENTITY, INVERSE, SQRT, POWER };

typedef struct {
  enum Distribution distribution;
  enum LinkName link;
  // With POWER, the predictor is the mean to this power.
  number power;
  // Of the negative binomial.
  number theta;
  // With POWER_VARIANCE, the variance is the mean to this power, which is neither 1 nor 2.
  number variance_power;
  // A mean that is valid, for rows whose own response is not.
  number typical;
  // So many parameters that all rows share follow the coefficients of each point of a pass. It is
  // 0, or else 1 for a theta in the place of the one above.
  int shared_count;
} Family;

// What row_quantity() gives.
enum Quantity {
  MEAN,
  SLOPE,
  LOG_LIKELIHOOD,
  HALF_DEVIANCE,
  SCORE,
  CURVATURE,
  THETA_SCORE,
  FIRST_SCORE,
  FIRST_CURVATURE
};
// NOLINTEND(performance-enum-size)
