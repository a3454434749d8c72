// A group term's covariance, for one lane of a team. Its free numbers are one for each deviation,
// and then the inverse hyperbolic tangents of the canonical partial correlations, row by row. Its
// root is a lower triangle with the columns in reverse: where a level has much information, its
// standard numbers then do not turn as the correlations change.
//
// The `frozen` numbers are the locations, scales and degrees of freedom of the deviations' priors,
// then their units, and then the knee.

#define LKJ_SHAPE 2
#define ROOT_PLACE(i, j) ((i)*size + size - 1 - (j))

// A deviation is unit * sinh(knee * log(1 + exp(free))). Where the unit is the noise of a level,
// its posterior is then nearly normal, whether the deviation is large or may be 0.
typedef struct {
  // `log_slope` is that of the value, but for a constant, and `rate` is its derivative.
  double value, slope, log_slope, rate;
} Deviation;

HELPER void find_deviation(i64 size, i64 i, __global const double* free,
                           __global const double* frozen, Deviation* deviation) {
  const double unit = frozen[3 * size + i], knee = frozen[4 * size];
  const double soft = fmax(free[i], 0.0) + log1p(exp(-fabs(free[i]))), share = exp(free[i] - soft);
  const double sine = sinh(knee * soft), cosine = sqrt(1 + sine * sine);
  deviation->value = unit * sine;
  deviation->slope = unit * cosine * knee * share;
  deviation->log_slope = log(cosine) + free[i] - soft;
  deviation->rate = sine / cosine * knee * share + 1 - share;
}

HELPER void find_root(i64 size, __global const double* free, __global const double* frozen,
                      __global double* root) {
  Deviation deviation;
  __global const double* partial = free + size;
  for (i64 i = 0; i < size; ++i) {
    find_deviation(size, i, free, frozen, &deviation);
    double rest = deviation.value;
    for (i64 j = 0; j < i; ++j, ++partial) {
      root[ROOT_PLACE(i, j)] = rest * tanh(*partial);
      rest /= cosh(*partial);
    }
    for (i64 j = i; j < size; ++j) root[ROOT_PLACE(i, j)] = j == i ? rest : 0;
  }
}

// The deviations, and then the correlations row by row, so far apart.
HELPER void report_covariance(i64 size, __global const double* root, __global double* to,
                              i64 stride) {
  for (i64 i = 0, at = size; i < size; ++i) {
    for (i64 j = i; j >= 0; --j) {
      double sum = 0;
      for (i64 k = 0; k < size; ++k) sum += root[i * size + k] * root[j * size + k];
      if (j == i) to[i * stride] = sqrt(sum);
      if (j < i) to[(at + j) * stride] = sum / to[i * stride] / to[j * stride];
    }
    at += i;
  }
}

// Writes the gradient by the free numbers, of their prior and of what has the gradient `by_root`.
// Gives the log prior.
HELPER double pull_back_covariance(i64 size, __global const double* free,
                                   __global const double* frozen, __global const double* root,
                                   __global const double* by_root, __global double* gradient) {
  double log_prior = 0;
  Deviation deviation;
  for (i64 i = 0, at = size; i < size; ++i) {
    find_deviation(size, i, free, frozen, &deviation);
    double rest = deviation.value, slope = 0, later = 0;
    for (i64 j = 0; j <= i; ++j) later += by_root[ROOT_PLACE(i, j)] * root[ROOT_PLACE(i, j)];
    log_prior += deviation.log_slope +
                 add_one_prior(rest - frozen[i], frozen[size + i], frozen[2 * size + i], &slope);
    gradient[i] = (slope + later / rest) * deviation.slope + deviation.rate;
    for (i64 j = 0; j < i; ++j, ++at) {
      // Under LKJ, the partial correlations are independent betas (Lewandowski and others 2009).
      const double shape = LKJ_SHAPE + (double)(size - 2 - j) / 2, bend = cosh(free[at]);
      later -= by_root[ROOT_PLACE(i, j)] * root[ROOT_PLACE(i, j)];
      log_prior -= 2 * shape * log(bend);
      gradient[at] =
          by_root[ROOT_PLACE(i, j)] * rest / bend / bend - tanh(free[at]) * (later + 2 * shape);
      rest /= bend;
    }
  }
  return log_prior;
}
