// What comes before a user's kernel on OpenCL; see docs/kernels.md.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#pragma OPENCL FP_CONTRACT OFF

#define HELPER static inline __attribute__((always_inline))

// The launch is rounded up to whole groups, and its offset is the size that was asked for.
HELPER size_t gpubase_global_id(uint axis) { return get_global_id(axis) - get_global_offset(axis); }
HELPER size_t gpubase_global_size(uint axis) {
  return get_global_offset(axis) > 0 ? get_global_offset(axis) : 1;
}
HELPER bool gpubase_is_beyond(void) {
  return (gpubase_global_id(0) >= gpubase_global_size(0)) |
         (gpubase_global_id(1) >= gpubase_global_size(1)) |
         (gpubase_global_id(2) >= gpubase_global_size(2));
}

#undef get_global_id
#undef get_global_size
#undef get_global_offset
#define get_global_id gpubase_global_id
#define get_global_size gpubase_global_size
#define get_global_offset(axis) ((size_t)0)
