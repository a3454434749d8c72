// The OpenCL side of the few names that the two APIs spell differently.

#if HAS_DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// R rounds after every operation. Kernels call fma() where they want it.
#pragma OPENCL FP_CONTRACT OFF

#define LOCAL __local
#define GROUP_SIZE(size) __attribute__((reqd_work_group_size(size, 1, 1)))
// OpenCL cannot ask for so few registers that several groups share a compute unit.
#define CONCURRENT_GROUPS(size, groups) GROUP_SIZE(size)
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define HELPER static inline __attribute__((always_inline))
// A long function with several callers.
#define ROUTINE static __attribute__((noinline))
// Reads what is not worth a place in the cache.
#define READ_ONCE(address) (*(address))

// NVIDIA's compiler drops prefetch(), but takes the instruction itself.
#ifdef __NV_CL_C_VERSION
#define PREFETCH(address, count) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#else
#define PREFETCH prefetch
#endif

// Has the compiler read memory again, and not keep what it has read in registers.
#ifdef __NV_CL_C_VERSION
#define FORGET_LOADS() asm volatile("" ::: "memory")
#else
#define FORGET_LOADS()
#endif

// A barrier for local memory among 32 neighbouring work-items, which the whole group must reach.
#ifdef __NV_CL_C_VERSION
#define LANE_BARRIER() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")
#else
#define LANE_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// On PoCL, forced unrolling gains a third on sums. But products and fits then take three times as
// long to compile, and square products and fits at least twice as long to run.
#if defined(__x86_64__) || defined(__aarch64__)
#define UNROLLED
#else
#define UNROLLED _Pragma("unroll")
#endif

typedef long i64;
typedef ulong u64;
