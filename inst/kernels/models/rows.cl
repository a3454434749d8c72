// The logistic likelihood of one row, and the data that every likelihood kernel takes. A vector
// that is absent is any other buffer, and is never read.

#define DATA_PARAMETERS                                                               \
  __global const double *restrict x, i64 x_offset, i64 stride, i64 rows, int columns, \
      int intercept, __global const double *restrict y, i64 first_y,                  \
      __global const double *restrict weights, i64 first_weight,                      \
      __global const double *restrict offsets, i64 first_offset, int has_weights, int has_offsets

#define RESPONSE(row) y[first_y + (row)]
#define WEIGHT(row) (has_weights ? weights[first_weight + (row)] : 1.0)
#define OFFSET(row) (has_offsets ? offsets[first_offset + (row)] : 0.0)
// Column j of the design, whose intercept is not stored.
#define DESIGN(row, j) ((j) < intercept ? 1.0 : x[x_offset + ((j)-intercept) * stride + (row)])

// exp(-230) is 1e-100: a curvature so small changes no sum, yet can be divided by.
#define LARGEST_PREDICTOR 230.0

// For a row of weight 1, whose log-likelihood is linear - log1p(tail).
typedef struct {
  double tail, linear, residual, curvature;
} Terms;

HELPER void likelihood_terms(Terms* terms, double eta, double y) {
  terms->tail = exp(-fmin(fabs(eta), LARGEST_PREDICTOR));
  const double likelier = 1 / (1 + terms->tail);
  const double rarer = terms->tail * likelier;
  const double miss = eta > 0 ? y - 1 : y;
  terms->linear = miss * eta;
  terms->residual = miss + (eta > 0 ? rarer : -rarer);
  terms->curvature = rarer * likelier;
}

// A Newton pass multiplies the row by `root` and appends `extra`. The cross-product of such rows
// holds both the information and the gradient.
typedef struct {
  double log_likelihood, root, extra;
} NewtonRow;

HELPER void newton_row(NewtonRow* row, double eta, double y, double weight, int from_response) {
  Terms terms;
  likelihood_terms(&terms, eta, y);
  row->log_likelihood = weight * (terms.linear - log1p(terms.tail));
  if (from_response) {
    const double guess = (y + 0.5) / 2;
    terms.curvature = guess * (1 - guess);
    terms.residual = y - guess + terms.curvature * (log(guess / (1 - guess)) - eta);
  }
  row->root = sqrt(weight * terms.curvature);
  row->extra = row->root > 0 ? weight * terms.residual / row->root : 0;
}
