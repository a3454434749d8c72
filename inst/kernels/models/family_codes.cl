// What chooses a row of families.cl, for kernels and for C++. R/models-family.R has the names, in
// this order. `number` is double or float.

// NOLINTBEGIN(performance-enum-size): an enum of OpenCL C cannot name its type.
enum { BINOMIAL, NORMAL, POISSON, GAMMA, INVERSE_GAUSSIAN, NEGATIVE_BINOMIAL };

// Up to LOG, a link takes any predictor, and a change of 1 in it is always a large one.
enum { LOGIT, PROBIT, CAUCHIT, CLOGLOG, LOG, IDENTITY, INVERSE, SQRT, POWER };

typedef struct {
  int distribution, link;
  // With POWER, the predictor is the mean to this power.
  number power;
  // Of the negative binomial.
  number theta;
  // A mean that is valid, for rows whose own response is not.
  number typical;
} Family;

// What row_quantity() gives.
enum {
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
