// Comes before every kernel. GROUP is the size of a work-group, a power of two.
//
// Kernels never assign a whole struct, since Mesa's rusticl miscompiles such copies. They pass
// pointers, and copy field by field.

#define UNUSED
#define MULTIPLY_ADD fma
// A multiply-add that need not be fused. Mesa's rusticl does fma() with integers, very slowly.
#ifdef IS_RUSTICL
#define MAD mad
#else
#define MAD fma
#endif

#define PI 3.141592653589793
#define LARGEST_INTEGER 2147483647
#define FLOAT_INFINITY as_float(0x7F800000)
#define FLOAT_NAN as_float(0x7FC00000)

// R's missing values, as in src/runtime/types.h.
#define NA_PAYLOAD 1954
#define NA_INTEGER (-LARGEST_INTEGER - 1)
#define NA_FLOAT as_float(0x7FC00000 | NA_PAYLOAD)

HELPER bool is_na_int(int x) { return x == NA_INTEGER; }

HELPER bool is_na_float(float x) { return x != x && (as_int(x) & 0x3FFFFF) == NA_PAYLOAD; }

#if HAS_DOUBLES
#define NA_DOUBLE as_double(((i64)0x7FF00000 << 32) | NA_PAYLOAD)

HELPER bool is_na_double(double x) { return (x != x) & ((int)as_long(x) == NA_PAYLOAD); }
#endif
