// A group term's covariance, with a lane of a team for each row. Its free numbers are one for each
// deviation, and then the inverse hyperbolic tangents of the canonical partial correlations, row by
// row. Its root is a lower triangle with the columns in reverse: where a level has much
// information, its standard numbers then do not turn as the correlations change.
//
// The `frozen` numbers are the locations, scales and degrees of freedom of the deviations' priors,
// then their units, and then the knee.

#define LKJ_SHAPE 2
#define ROOT_PLACE(i, j) ((i)*size + size - 1 - (j))

// What a row keeps for its reverse mode, in so many numbers: its log prior; the slopes of that and
// of the deviation's logarithm, by the deviation's free number; and each partial correlation's tanh
// and the slope of its element.
#define NOTES(size) (3 + 2 * (size))

// Under LKJ, the partial correlations are independent betas (Lewandowski and others 2009).
HELPER double beta_shape(Index size, Index j) { return LKJ_SHAPE + (double)(size - 2 - j) / 2; }

// A deviation is unit * sinh(knee * log(1 + exp(free))). Where the unit is the noise of a level,
// its posterior is then nearly normal, whether the deviation is large or may be 0.
HELPER void find_root_row(Index size, Index i, __global const double* free,
                          __global const double* frozen, __global double* root,
                          __global double* notes) {
  notes += i * NOTES(size);
  const double own = free[i], unit = frozen[3 * size + i], knee = frozen[4 * size];
  const double location = frozen[i], scale = frozen[size + i], freedom = frozen[2 * size + i];
  const double soft = fmax(own, 0.0) + log1p(exp(-fabs(own))), share = exp(own - soft);
  const double sine = sinh(knee * soft), cosine = sqrt(1 + sine * sine);
  const double slope = unit * cosine * knee * share;
  double rest = unit * sine, prior_slope = 0;
  double log_prior =
      log(cosine) + own - soft + add_one_prior(rest - location, scale, freedom, &prior_slope);
  notes[1] = prior_slope * slope + sine / cosine * knee * share + 1 - share;
  notes[2] = slope / rest;
  __global const double* partials = free + size + i * (i - 1) / 2;
  for (Index j = 0; j < i; ++j) {
    const double bend = cosh(partials[j]), tangent = tanh(partials[j]);
    root[ROOT_PLACE(i, j)] = rest * tangent;
    rest /= bend;
    notes[3 + 2 * j] = tangent;
    notes[4 + 2 * j] = rest / bend;
    log_prior -= 2 * beta_shape(size, j) * log(bend);
  }
  for (Index j = i; j < size; ++j) root[ROOT_PLACE(i, j)] = j == i ? rest : 0;
  notes[0] = log_prior;
}

// The deviations, and then the correlations row by row, so far apart.
HELPER void report_covariance(Index size, __global const double* root, __global double* to,
                              i64 stride) {
  for (Index i = 0, at = size; i < size; ++i) {
    for (Index j = i; j >= 0; --j) {
      double sum = 0;
      for (Index k = 0; k < size; ++k) sum += root[i * size + k] * root[j * size + k];
      if (j == i) to[i * stride] = sqrt(sum);
      if (j < i) to[(at + j) * stride] = sum / to[i * stride] / to[j * stride];
    }
    at += i;
  }
}

// Writes the gradient by the row's free numbers, of their prior and of what has the gradient
// `by_root`. Gives their log prior.
HELPER double pull_back_root_row(Index size, Index i, __global const double* root,
                                 __global const double* notes, __global const double* by_root,
                                 __global double* gradient) {
  notes += i * NOTES(size);
  __global double* by_partials = gradient + size + i * (i - 1) / 2;
  double later = by_root[ROOT_PLACE(i, i)] * root[ROOT_PLACE(i, i)];
  for (Index j = i - 1; j >= 0; --j) {
    const double slope = by_root[ROOT_PLACE(i, j)];
    by_partials[j] =
        slope * notes[4 + 2 * j] - notes[3 + 2 * j] * (later + 2 * beta_shape(size, j));
    later += slope * root[ROOT_PLACE(i, j)];
  }
  gradient[i] = notes[1] + later * notes[2];
  return notes[0];
}
