// The likelihoods of own-jobs.R for TMB, chosen by their place in that list.
#include <TMB.hpp>

template <class Type>
Type objective_function<Type>::operator()() {
  DATA_INTEGER(job);
  DATA_MATRIX(x);
  DATA_VECTOR(y);
  DATA_VECTOR(died);
  PARAMETER_VECTOR(p);
  const auto linear = [&](int first, int count) {
    const matrix<Type> columns = x.leftCols(count);
    return vector<Type>(columns * vector<Type>(p.segment(first, count)));
  };
  const vector<Type> eta = linear(0, 20);
  Type total = 0;
  if (job == 1) {
    vector<Type> cuts(6);
    cuts << Type(-40), p[20], Type(0), Type(0), Type(0), Type(40);
    for (int k = 2; k < 5; ++k) cuts[k] = cuts[k - 1] + exp(p[19 + k]);
    for (int i = 0; i < y.size(); ++i) {
      const int k = CppAD::Integer(y[i]);
      total += log(pnorm(cuts[k] - eta[i]) - pnorm(cuts[k - 1] - eta[i]));
    }
  } else if (job == 2) {
    const vector<Type> zero = invlogit(vector<Type>(linear(21, 5) + p[26]));
    const Type size = exp(p[27]);
    for (int i = 0; i < y.size(); ++i) {
      const Type count = dnbinom(y[i], size, size / (size + exp(eta[i] + p[20])), true);
      total += y[i] == 0 ? log(zero[i] + (1 - zero[i]) * exp(count)) : log(1 - zero[i]) + count;
    }
  } else if (job == 3) {
    const vector<Type> z = exp(p[21]) * (log(y) - eta - p[20]);
    total = (died * (p[21] + z - log(y)) - exp(z)).sum();
  } else {
    const vector<Type> other = linear(22, 20);
    const Type share = invlogit(p[44]);
    const Type first = exp(p[21]);
    const Type second = exp(p[43]);
    for (int i = 0; i < y.size(); ++i) {
      total += log(share * dnorm(y[i], eta[i] + p[20], first) +
                   (1 - share) * dnorm(y[i], other[i] + p[42], second));
    }
  }
  return -total;
}
