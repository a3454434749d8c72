// What random.cl needs. after_random.cl takes it back, so that users may have the names.

#if defined(cl_khr_fp64) && !defined(GPUBASE_LACKS_DOUBLES)
#define HAS_DOUBLES 1
#endif
#define u64 ulong
#define UNROLLED _Pragma("unroll")
#define MULTIPLY_ADD fma
