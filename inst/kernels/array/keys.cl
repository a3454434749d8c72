// Unsigned numbers that are in the order of the values that they stand for. Both zeros have the
// same key, and a missing value has the greatest.

#if WIDE
typedef u64 sort_key;
#define BITS_OF(x) ((sort_key)as_long(x))
#define VALUE_OF(bits) as_double((i64)(bits))
#define INFINITE_BITS ((sort_key)0x7FF << 52)
#elif IS_REAL
typedef unsigned sort_key;
#define BITS_OF(x) ((sort_key)as_int(x))
#define VALUE_OF(bits) as_float((int)(bits))
#define INFINITE_BITS 0x7F800000U
#else
typedef unsigned sort_key;
#endif

#define KEY_BITS (8 * (int)sizeof(sort_key))
#define TOP_BIT ((sort_key)1 << (KEY_BITS - 1))

// Bits are tested, since some cards compare doubles slowly.
#if IS_REAL
HELPER bool lacks_key(value_t x) { return (BITS_OF(x) & ~TOP_BIT) > INFINITE_BITS; }

HELPER sort_key present_key(value_t x) {
  const sort_key bits = BITS_OF(x);
  return bits & TOP_BIT ? 0 - bits : bits | TOP_BIT;
}

HELPER value_t value_of(sort_key key) { return VALUE_OF(key & TOP_BIT ? key ^ TOP_BIT : 0 - key); }
#else
HELPER bool lacks_key(value_t x) { return x == NA_INTEGER; }

HELPER sort_key present_key(value_t x) { return (sort_key)x ^ TOP_BIT; }
#endif

HELPER sort_key key_of(value_t x) { return lacks_key(x) ? ~(sort_key)0 : present_key(x); }

// A sort counts its keys from `origin`, up or down, and gives missing values a key of its choice.
#define ORDER_PARAMETERS int is_descending, u64 origin, u64 missing_key
#define ORDER_KEY(x)                                   \
  (lacks_key(x)    ? (sort_key)missing_key             \
   : is_descending ? (sort_key)origin - present_key(x) \
                   : present_key(x) - (sort_key)origin)

// Sorting and selection go through a key a digit at a time. For each run, a selection's `found` has
// the digits so far, and then the rank that is wanted among the keys that start with them.
#define DIGIT_BITS 8
#define DIGITS 256
#define DIGIT_OF(x) ((int)(ORDER_KEY(x) >> shift) & (DIGITS - 1))
