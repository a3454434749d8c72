// The table of links and distributions: all that any pass knows of a model. It is compiled as a
// kernel, and as C++ on vectors of numbers, by src/backend/cpu/simd/families.h. So `real` is a
// double, a float or a vector of them, and a choice that depends on one is always made with `?:`.
// K() makes a `real` of a constant, and ALL() says whether a condition holds in every lane.

// The exponential of minus this changes no sum, yet can be divided by.
#define LARGEST_PREDICTOR (sizeof(number) == 8 ? 230 : 40)
#define LEAST_CURVATURE (sizeof(number) == 8 ? 1e-100 : 1e-18)

// `slope` is the derivative of the mean, and `rate` that of its logarithm. `rest` is 1 - mean, and
// `rest_rate` is the slope over that; only the links of probabilities set those two. `fault` is NaN
// where the predictor is not valid, and else 0.
typedef struct {
  real eta, mean, slope, log_mean, rate, log_rest, rest_rate, fault;
} Link;

// For a link that is symmetric about 0, from the tail that is below a half.
HELPER void set_tails(Link* link, real eta, real rarer, real log_rarer, real rarer_rate) {
  const real log_likelier = log1p(-rarer);
  link->slope = rarer * rarer_rate;
  const real likelier_rate = link->slope / (K(1) - rarer);
  link->mean = eta > K(0) ? K(1) - rarer : rarer;
  link->log_mean = eta > K(0) ? log_likelier : log_rarer;
  link->log_rest = eta > K(0) ? log_rarer : log_likelier;
  link->rate = eta > K(0) ? likelier_rate : rarer_rate;
  link->rest_rate = eta > K(0) ? rarer_rate : likelier_rate;
}

HELPER void set_mean(Link* link, real mean, real slope, real log_mean, real rate) {
  link->mean = mean;
  link->slope = slope;
  link->log_mean = log_mean;
  link->rate = rate;
}

// Where erfc() underflows, the series of Mills' ratio takes over.
HELPER void probit_link(Link* link, real eta) {
  const real size = fabs(eta);
  const real log_density = -size * size / K(2) - K(0.9189385332046728);
  const real rarer = erfc(size * K(0.7071067811865476)) / K(2);
  const real s = K(1) / (size * size);
  const real mills =
      (K(1) - s * (K(1) - K(3) * s * (K(1) - K(5) * s * (K(1) - K(7) * s * (K(1) - K(9) * s))))) /
      size;
  const real near = K(sizeof(number) == 8 ? 35 : 12);
  set_tails(link, eta, rarer, size < near ? log(rarer) : log_density + log(mills),
            size < near ? exp(log_density) / rarer : K(1) / mills);
}

HELPER void cloglog_link(Link* link, real eta) {
  const real far = K(LARGEST_PREDICTOR);
  const real hazard = exp(eta > far ? far : eta < -far ? -far : eta);
  const real mean = -expm1(-hazard);
  const real slope = hazard * exp(-hazard);
  set_mean(link, mean, slope, eta < -far ? eta : log(mean), slope / mean);
  link->log_rest = -hazard;
  link->rest_rate = hazard;
}

HELPER void find_link(Link* link, const Family* family, real eta) {
  const real size = fabs(eta);
  link->eta = eta;
  set_mean(link, K(0), K(0), K(0), K(0));
  link->fault = link->log_rest = link->rest_rate = K(0);
  switch (family->link) {
    case LOGIT: {
      const real tail = exp(-size);
      set_tails(link, eta, tail / (K(1) + tail), -size - log1p(tail), K(1) / (K(1) + tail));
      return;
    }
    case PROBIT:
      probit_link(link, eta);
      return;
    case CAUCHIT: {
      const real angle = atan(K(1) / size);
      set_tails(link, eta, angle / K(PI), log(angle / K(PI)), K(1) / (angle * (K(1) + eta * eta)));
      return;
    }
    case CLOGLOG:
      cloglog_link(link, eta);
      return;
    case LOG: {
      const real mean = exp(eta), slope = mean, log_mean = eta;
      set_mean(link, mean, slope, log_mean, K(1));
      break;
    }
    case IDENTITY:
      set_mean(link, eta, K(1), log(eta), K(1) / eta);
      break;
    case INVERSE:
      set_mean(link, K(1) / eta, K(-1) / (eta * eta), -log(eta), K(-1) / eta);
      break;
    case SQRT:
      set_mean(link, eta * eta, K(2) * eta, K(2) * log(eta), K(2) / eta);
      link->fault = K(0) * link->log_mean;
      break;
    case POWER: {
      const real log_mean = log(eta) / K(family->power);
      const real rate = K(1) / (K(family->power) * eta);
      set_mean(link, exp(log_mean), exp(log_mean) * rate, log_mean, rate);
      link->fault = K(0) * log_mean;
    }
  }
}

// About the predictor that gives this mean.
HELPER real rough_predictor(const Family* family, real mean) {
  switch (family->link) {
    case LOGIT:
    case CAUCHIT:
      return log(mean / (K(1) - mean));
    case PROBIT:
      return log(mean / (K(1) - mean)) / K(1.63);
    case CLOGLOG:
      return log(-log1p(-mean));
    case LOG:
      return log(mean);
    case IDENTITY:
      return mean;
    case INVERSE:
      return K(1) / mean;
    case SQRT:
      return sqrt(mean);
    case POWER:
      break;
  }
  return exp(log(mean) * K(family->power));
}

// For a row of weight 1 and dispersion 1. Up to a term without the mean, its log-likelihood is
// linear - log1p(tail), which is not finite where the mean is not valid. The score is its
// derivative by the predictor, and the curvature is the expected information. The logit alone has a
// tail, so that a pass can take one logarithm of a product for many rows.
//
// The compiler drops what a caller does not read.
typedef struct {
  real linear, tail, score, curvature, theta_score;
  // The log-likelihood where the mean is the response.
  real saturated;
  // What a Newton pass subtracts from the log-likelihood, which keeps the deviance's digits.
  real baseline;
  // A mean near the response, much as glm() starts from.
  real first_mean;
} Terms;

HELPER void set_terms(Terms* terms, real linear, real score, real curvature) {
  terms->linear = linear;
  terms->score = score;
  terms->curvature = curvature;
}

HELPER real x_log_x(real x) { return x > K(0) ? x * log(x) : K(0); }

// The table of distributions.
HELPER void find_distribution(Terms* terms, const Family* family, const Link* link, real y) {
  const real mean = link->mean, rate = link->rate, gap = y - mean;
  set_terms(terms, K(0), K(0), K(0));
  terms->tail = terms->theta_score = terms->saturated = terms->baseline = K(0);
  terms->first_mean = y;
  switch (family->distribution) {
    case BINOMIAL: {
      real log_rest = link->log_rest, rest_rate = link->rest_rate;
      if (family->link >= LOG) {
        log_rest = log1p(-mean);
        rest_rate = link->slope / (K(1) - mean);
      }
      set_terms(terms, y * link->log_mean + (K(1) - y) * log_rest,
                y * rate - (K(1) - y) * rest_rate, rate * rest_rate);
      // This is mostly 0, and so is no baseline.
      terms->saturated = x_log_x(y) + x_log_x(K(1) - y);
      terms->first_mean = (y + K(0.5)) / K(2);
      break;
    }
    case NORMAL:
      set_terms(terms, -gap * gap / K(2), gap * link->slope, link->slope * link->slope);
      break;
    case POISSON:
      set_terms(terms, y * link->log_mean - mean, gap * rate, mean * rate * rate);
      terms->baseline = terms->saturated = x_log_x(y) - y;
      terms->first_mean = y + K(0.1);
      break;
    case GAMMA:
      set_terms(terms, -y / mean - link->log_mean, gap / mean * rate, rate * rate);
      terms->baseline = terms->saturated = K(-1) - log(y);
      break;
    case INVERSE_GAUSSIAN:
      set_terms(terms, K(0) * link->log_mean - gap / mean * (gap / mean) / (K(2) * y),
                gap / mean / mean * rate, rate * rate / mean);
      break;
    case NEGATIVE_BINOMIAL: {
      const real theta = K(family->theta), shrink = theta / (theta + mean);
      const real spread = log1p(mean / theta);
      set_terms(terms, y * link->log_mean - (y + theta) * spread, gap * rate * shrink,
                mean * rate * rate * shrink);
      terms->theta_score = (y + theta) / (theta + mean) * (mean / theta) - spread;
      terms->baseline = terms->saturated = x_log_x(y) - (y + theta) * log1p(y / theta);
      terms->first_mean = y + K(0.1);
      break;
    }
    case POWER_VARIANCE: {
      const real one_less = K(1 - family->variance_power), two_less = K(2 - family->variance_power);
      // The mean over the variance. With log_mean here, every family's score would wait for that.
      const real ratio = exp(one_less * (family->link == LOG ? link->eta : log(mean)));
      set_terms(terms, ratio * (y / one_less - mean / two_less), gap * ratio * rate,
                mean * ratio * rate * rate);
      const real own_power = exp(two_less * log(y > K(0) ? y : K(1)));
      terms->baseline = terms->saturated = y > K(0) ? own_power / (one_less * two_less) : K(0);
      terms->first_mean = y > K(0) ? y : K(0.1);
      break;
    }
  }
}

// Sets the terms that depend on the response alone.
HELPER void find_response_terms(Terms* terms, const Family* family, real y) {
  Link any;
  set_mean(&any, y, y, y, y);
  any.eta = any.log_rest = any.rest_rate = y;
  find_distribution(terms, family, &any, y);
}

HELPER bool is_logistic(const Family* family) {
  return family->distribution == BINOMIAL && family->link == LOGIT;
}

// The row function of every pass.
HELPER void find_terms(Terms* terms, const Family* family, real eta, real y) {
  if (is_logistic(family)) {
    find_response_terms(terms, family, y);
    const real size = fabs(eta);
    terms->tail = EXP_OF_MODERATE(size < K(LARGEST_PREDICTOR) ? -size : K(-LARGEST_PREDICTOR));
    const real likelier = K(1) / (K(1) + terms->tail);
    const real rarer = terms->tail * likelier;
    const real miss = eta > K(0) ? y - K(1) : y;
    set_terms(terms, miss * eta, miss + (eta > K(0) ? rarer : -rarer), rarer * likelier);
    return;
  }
  Link link;
  find_link(&link, family, eta);
  find_distribution(terms, family, &link, y);
  terms->linear += link.fault;
  // A row far in a tail must keep its say in the gradient.
  if (family->link <= LOG && family->distribution != NORMAL) {
    terms->curvature =
        terms->curvature < K(LEAST_CURVATURE) ? K(LEAST_CURVATURE) : terms->curvature;
  }
}

HELPER real log_likelihood_of(const Terms* terms, const Family* family) {
  return is_logistic(family) ? terms->linear - LOG1P_OF_FRACTION(terms->tail) : terms->linear;
}

// For values and gradients. A row without weight may have any values. This leaves no tail.
HELPER void weigh_terms(Terms* terms, const Family* family, real weight) {
  terms->linear = weight > K(0) ? weight * log_likelihood_of(terms, family) : K(0);
  terms->tail = K(0);
  terms->score = weight > K(0) ? weight * terms->score : K(0);
  terms->theta_score = weight > K(0) ? weight * terms->theta_score : K(0);
}

// The quadratic expansion about a valid mean near the response, with its score at `eta`.
HELPER void find_first_terms(Terms* terms, const Family* family, real eta, real y) {
  find_response_terms(terms, family, y);
  real guess = rough_predictor(family, terms->first_mean);
  if (!ALL(fabs(guess) < K(FLOAT_INFINITY))) {
    const real typical = rough_predictor(family, K(family->typical));
    guess = fabs(guess) < K(FLOAT_INFINITY) ? guess : typical;
  }
  find_terms(terms, family, guess, y);
  terms->score += terms->curvature * (guess - eta);
}

// A Newton pass multiplies the row by `root` and appends `extra`. The cross-product of such rows
// holds the information, the gradient and Pearson's statistic.
typedef struct {
  real log_likelihood, root, extra;
} NewtonRow;

HELPER void newton_row(NewtonRow* row, const Family* family, real eta, real y, real weight,
                       int from_response) {
  Terms terms;
  if (from_response) {
    find_first_terms(&terms, family, eta, y);
    terms.linear = K(0);
  } else {
    find_terms(&terms, family, eta, y);
    terms.linear = log_likelihood_of(&terms, family) - terms.baseline;
  }
  row->log_likelihood = weight > K(0) ? weight * terms.linear : K(0);
  row->root = weight > K(0) ? sqrt(weight * terms.curvature) : K(0);
  row->extra = row->root > K(0) ? weight * terms.score / row->root : K(0);
}

HELPER real row_quantity(const Family* family, enum Quantity quantity, real eta, real y) {
  if (quantity == MEAN || quantity == SLOPE) {
    Link link;
    find_link(&link, family, eta);
    const real value = quantity == MEAN ? link.mean : link.slope;
    return eta != eta ? eta : value;
  }
  Terms terms;
  if (quantity >= FIRST_SCORE) {
    find_first_terms(&terms, family, eta, y);
    return quantity == FIRST_SCORE ? terms.score : terms.curvature;
  }
  find_terms(&terms, family, eta, y);
  if (quantity == THETA_SCORE) return terms.theta_score;
  if (quantity >= SCORE) return quantity == SCORE ? terms.score : terms.curvature;
  const real value = log_likelihood_of(&terms, family);
  if (quantity == LOG_LIKELIHOOD) return value;
  // Found again, so that the other quantities do not pay for it.
  find_response_terms(&terms, family, y);
  return terms.saturated - value;
}
