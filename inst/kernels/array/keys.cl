// Unsigned numbers that are in the order of the reals that they stand for. NaN comes last.

#if WIDE
typedef u64 sort_key;
#define BITS_OF(x) ((sort_key)as_long(x))
#define VALUE_OF(bits) as_double((i64)(bits))
#else
typedef unsigned sort_key;
#define BITS_OF(x) ((sort_key)as_int(x))
#define VALUE_OF(bits) as_float((int)(bits))
#endif

#define KEY_BITS (8 * (int)sizeof(sort_key))
#define TOP_BIT ((sort_key)1 << (KEY_BITS - 1))

HELPER sort_key key_of(real x) {
  const sort_key bits = BITS_OF(x);
  return x != x ? ~(sort_key)0 : bits & TOP_BIT ? ~bits : bits | TOP_BIT;
}

HELPER real value_of(sort_key key) { return VALUE_OF(key & TOP_BIT ? key ^ TOP_BIT : ~key); }

// Radix selection finds a key from the top, a digit at a time. For each run, `found` has the digits
// so far, and then the rank that is wanted among the keys that start with them.
#define DIGIT_BITS 8
#define DIGITS 256
