// Makes the OpenCL C of the kernels CUDA C++, for NVRTC.

#define __kernel extern "C" __global__
#define __global
#define __local __shared__
#define LOCAL
#define restrict __restrict__
#define GROUP_SIZE(size) __launch_bounds__(size)
#define CONCURRENT_GROUPS(size, groups) __launch_bounds__(size, groups)
#define ALIGNED(bytes) __align__(bytes)
#define UNROLLED _Pragma("unroll")
#define HELPER static __device__ __forceinline__
#define ROUTINE static __device__ __noinline__

#define barrier(fence) __syncthreads()
#define LANE_BARRIER __syncwarp
#define popcount __popc
#define get_local_id(dimension) threadIdx.x
#define get_group_id(dimension) blockIdx.x
#define get_num_groups(dimension) gridDim.x
#define mul_hi __umulhi
#define atomic_add atomicAdd
#define atomic_or atomicOr
#define atomic_min atomicMin
#define atomic_max atomicMax
#define atomic_cmpxchg atomicCAS
#define PREFETCH(address, count) asm volatile("prefetch.global.L2 [%0];" ::"l"(address))
#define READ_ONCE __ldcs
#define FORGET_LOADS() asm volatile("" ::: "memory")

#define as_double __longlong_as_double
#define as_long __double_as_longlong
#define as_float __int_as_float
#define as_int __float_as_int

// `long` has 32 bits on Windows.
typedef long long i64;
typedef unsigned long long u64;
typedef unsigned char uchar;
