// Sums by group are added as integers of 96 bits, so the order of the atomic additions changes
// nothing. A group's state is those three words, and then its scale: the greatest exponent among
// its values. A value with that exponent is shifted up by `lift`, which leaves room for all the
// rows. If a value is not finite, the scale says so, and the first word has flags in place of a
// sum.

#if WIDE
#define FRACTION_BITS 52
#define NOT_FINITE 0x7FFU
#else
#define FRACTION_BITS 23
#define NOT_FINITE 0xFFU
#endif

#define SAW_NA 1U
#define SAW_NAN 2U
#define SAW_ABOVE 4U
#define SAW_BELOW 8U

#if IS_REAL
HELPER unsigned exponent_of(value_t x) {
  return max((unsigned)(BITS_OF(x) >> FRACTION_BITS) & NOT_FINITE, 1U);
}
HELPER u64 mantissa_of(value_t x) {
  return (u64)(BITS_OF(x) & ~TOP_BIT) - ((u64)(exponent_of(x) - 1) << FRACTION_BITS);
}
HELPER bool is_negative(value_t x) { return (BITS_OF(x) & TOP_BIT) != 0; }
#else
HELPER unsigned exponent_of(value_t x) { return is_na(x) ? NOT_FINITE : 1; }
HELPER u64 mantissa_of(value_t x) { return x < 0 ? -(i64)x : x; }
HELPER bool is_negative(value_t x) { return x < 0; }
#endif

HELPER unsigned flag_of(value_t x) {
  if (exponent_of(x) != NOT_FINITE) return 0;
  return is_na(x) ? SAW_NA : is_missing(x) ? SAW_NAN : x > 0 ? SAW_ABOVE : SAW_BELOW;
}

HELPER void negate(u64* low, unsigned* high) {
  *high = ~*high + (*low == 0 ? 1 : 0);
  *low = 0 - *low;
}

HELPER void to_fixed_point(value_t x, unsigned scale, int lift, u64* low, unsigned* high) {
  const u64 mantissa = mantissa_of(x);
  const int up = max(lift - (int)(scale - exponent_of(x)), -63);
  *low = up < 0 ? ((mantissa >> (-up - 1)) + 1) >> 1 : up < 64 ? mantissa << up : 0;
  *high = (unsigned)(up <= 0 ? 0 : up < 64 ? mantissa >> (64 - up) : mantissa << (up - 64));
  if (is_negative(x)) negate(low, high);
}

// For three words that are `step` apart, in local or global memory. Whoever makes a word overflow
// takes the carry on.
#define ADD_FIXED_POINT(words, step, low, high)                                              \
  {                                                                                          \
    const unsigned bottom = (unsigned)(low);                                                 \
    unsigned carry = bottom != 0 && atomic_add(words, bottom) + bottom < bottom ? 1 : 0;     \
    const unsigned middle = (unsigned)((low) >> 32) + carry;                                 \
    if (middle != 0) carry = atomic_add((words) + (step), middle) + middle < middle ? 1 : 0; \
    if ((high) + carry != 0) atomic_add((words) + 2 * (step), (high) + carry);               \
  }
