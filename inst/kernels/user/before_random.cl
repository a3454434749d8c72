// What random.cl needs. after_random.cl takes it back, so that users may have the names.

#ifdef cl_khr_fp64
#define HAS_DOUBLES 1
#endif
#define u64 ulong
#define UNROLLED _Pragma("unroll")
#define MULTIPLY_ADD fma
