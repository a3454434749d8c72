// Kahan summation, for kernels and for C++, on numbers and on vectors of them. It adds `x` to
// `sum`, and the rounding error of that addition to `error`. Knuth's TwoSum finds the error
// exactly, whichever of the two is larger.
#define KAHAN_ADD(type, sum, error, x)                                          \
  {                                                                             \
    const type kahan_term = (x);                                                \
    const type kahan_next = (sum) + kahan_term;                                 \
    const type kahan_part = kahan_next - (sum);                                 \
    (error) += ((sum) - (kahan_next - kahan_part)) + (kahan_term - kahan_part); \
    (sum) = kahan_next;                                                         \
  }
