// What floats add to a log-likelihood whose quadratic expansion about an anchor is known in
// doubles: each row's terms of the third order and beyond. Like families.cl, this is compiled as a
// kernel and as C++ on vectors. ANY() says whether a condition holds in some lane.
//
// For the logit and the log-link Poisson, those terms are the cumulants of the response times
// powers of the predictor's move. src/models/mixed/canonical.cpp reduces other families to these
// two.

#define SERIES_TERMS 7
// Up to this move, the series is as accurate as a float.
#define NEAR_MOVE 0.5
// Beyond this one, a mean that has underflowed could matter.
#define LARGEST_MOVE 30

// `terms` holds the log-likelihood's coefficients, from that of the cube on.
typedef struct {
  real state, weight, variance, terms[SERIES_TERMS];
} Series;

// The state is the mean at the anchor. For the logit it is the smaller of the two probabilities,
// and negative if that is the probability of a failure. For the normal it is 1.
HELPER void find_series(Series* series, const Family* family, real state, real weight) {
  const bool is_logit = family->distribution == BINOMIAL;
  const real mean = fabs(state);
  const real v = is_logit ? mean * (K(1) - mean) : K(0);
  const real skew = is_logit ? (state < K(0) ? K(-1) : K(1)) - K(2) * state : K(1);
  series->state = state;
  series->weight = weight;
  series->variance = weight * (is_logit ? v : mean);
  const real even = -series->variance, odd = even * skew;
  series->terms[0] = odd * K(1.0 / 6);
  series->terms[1] = even * K(1.0 / 24) * (K(1) - K(6) * v);
  series->terms[2] = odd * K(1.0 / 120) * (K(1) - K(12) * v);
  series->terms[3] = even * K(1.0 / 720) * (K(1) - v * (K(30) - K(120) * v));
  series->terms[4] = odd * K(1.0 / 5040) * (K(1) - v * (K(60) - K(360) * v));
  series->terms[5] = even * K(1.0 / 40320) * (K(1) - v * (K(126) - v * (K(1680) - K(5040) * v)));
  series->terms[6] = odd * K(1.0 / 362880) * (K(1) - v * (K(252) - v * (K(5040) - K(20160) * v)));
}

// `slope` is the derivative of the value by the move. The rounding error of the value is a small
// multiple of `size` times the precision of a float.
typedef struct {
  real value, slope, size;
} Remainder;

// From the whole change, less its first two orders.
HELPER void find_far_remainder(Remainder* far, const Series* series, const Family* family,
                               real move) {
  const real sign = series->state < K(0) ? K(-1) : K(1);
  const real mean = fabs(series->state), along = sign * move;
  real change = mean * expm1(along), mean_change = change;
  if (family->distribution == BINOMIAL) {
    mean_change = change * (K(1) - mean) / (K(1) + change);
    change = log1p(change);
  }
  const real square = series->variance * move * move;
  far->value = square / K(2) - series->weight * (change - mean * along);
  far->slope = series->variance * move - series->weight * sign * mean_change;
  const real size = series->weight * (fabs(change) + fabs(mean * move)) + fabs(far->slope * move);
  far->size = fabs(move) < K(LARGEST_MOVE) ? size + square : K(FLOAT_INFINITY);
}

HELPER void find_near_remainder(Remainder* remainder, const Series* series, real move) {
  // Horner's rule, for the polynomial and its derivative.
  real sum = series->terms[SERIES_TERMS - 1], rise = sum;
  UNROLLED for (int k = SERIES_TERMS - 2; k >= 0; --k) {
    sum = MAD(sum, move, series->terms[k]);
    if (k > 0) rise = MAD(rise, move, sum);
  }
  const real square = move * move, cube = square * move;
  remainder->value = cube * sum;
  remainder->slope = square * MAD(rise, move, K(3) * sum);
  remainder->size = series->variance / K(2) * fabs(cube);
}

// Comes after find_near_remainder().
HELPER void mend_if_far(Remainder* remainder, const Series* series, const Family* family,
                        real move) {
  if (family->distribution != NORMAL && ANY(fabs(move) > K(NEAR_MOVE))) {
    Remainder far;
    find_far_remainder(&far, series, family, move);
    remainder->value = fabs(move) > K(NEAR_MOVE) ? far.value : remainder->value;
    remainder->slope = fabs(move) > K(NEAR_MOVE) ? far.slope : remainder->slope;
    remainder->size = fabs(move) > K(NEAR_MOVE) ? far.size : remainder->size;
  }
}

// With group terms, the slope has the second order too. Half the move times the slope is then left
// out of the value, because that is most of it and the host can add it in doubles.
HELPER void take_second_order(Remainder* remainder, const Series* series, const Family* family,
                              real move) {
  if (family->distribution == NORMAL) remainder->value = remainder->slope = remainder->size = K(0);
  remainder->value -= move * remainder->slope / K(2);
  remainder->slope -= series->variance * move;
}
