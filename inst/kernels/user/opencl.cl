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

// The launch is rounded up to whole groups, and its offset is the size that was asked for. A piece
// of a grid with one or two dimensions has a third of size 1, whose offset says where the piece
// starts.
HELPER bool gpubase_is_piece(void) { return get_global_size(2) == 1 && get_global_offset(2) >= 4; }
HELPER uint gpubase_work_dim(void) {
  return gpubase_is_piece() ? 1 + (uint)get_global_offset(2) % 2 : get_work_dim();
}
HELPER size_t gpubase_first_group(uint axis) {
  const size_t code = get_global_offset(2);
  return gpubase_is_piece() && axis == code / 2 % 2 ? code / 4 - 1 : 0;
}
HELPER size_t gpubase_group_id(uint axis) { return get_group_id(axis) + gpubase_first_group(axis); }
HELPER size_t gpubase_global_id(uint axis) {
  return get_global_id(axis) - get_global_offset(axis) +
         gpubase_first_group(axis) * get_local_size(axis);
}
HELPER size_t gpubase_global_size(uint axis) {
  return get_global_offset(axis) > 0 && !(axis == 2 && gpubase_is_piece()) ? get_global_offset(axis)
                                                                           : 1;
}
HELPER size_t gpubase_num_groups(uint axis) {
  return (uint)(gpubase_global_size(axis) + get_local_size(axis) - 1) / (uint)get_local_size(axis);
}
HELPER bool gpubase_is_beyond(void) {
  return (gpubase_global_id(0) >= gpubase_global_size(0)) |
         (gpubase_global_id(1) >= gpubase_global_size(1)) |
         (gpubase_global_id(2) >= gpubase_global_size(2));
}

#undef get_work_dim
#undef get_group_id
#undef get_num_groups
#undef get_global_id
#undef get_global_size
#undef get_global_offset
#define get_work_dim gpubase_work_dim
#define get_group_id gpubase_group_id
#define get_num_groups gpubase_num_groups
#define get_global_id gpubase_global_id
#define get_global_size gpubase_global_size
#define get_global_offset(axis) ((size_t)0)
