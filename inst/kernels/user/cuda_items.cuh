// OpenCL C's work-items, barriers and atomics on CUDA.

// Filled by src/backend/cuda/cuda_kernel.cpp. A grid may take several launches.
struct Grid {
  uint items[3], first_group[3], dimensions;
};
extern "C" {
__constant__ Grid gpubase_grid;
extern __shared__ __align__(32) char gpubase_local[];
}

template <class Extents>
uint along(Extents extents, uint axis, uint beyond) {
  return axis == 0 ? extents.x : axis == 1 ? extents.y : axis == 2 ? extents.z : beyond;
}

HELPER uint get_work_dim() { return gpubase_grid.dimensions; }
HELPER size_t get_global_size(uint axis) { return axis < 3 ? gpubase_grid.items[axis] : 1; }
HELPER size_t get_global_offset(uint) { return 0; }
HELPER size_t get_local_size(uint axis) { return along(blockDim, axis, 1); }
HELPER size_t get_local_id(uint axis) { return along(threadIdx, axis, 0); }
HELPER size_t get_num_groups(uint axis) {
  return uint(get_global_size(axis) + get_local_size(axis) - 1) / uint(get_local_size(axis));
}
HELPER size_t get_group_id(uint axis) {
  return along(blockIdx, axis, 0) + (axis < 3 ? gpubase_grid.first_group[axis] : 0);
}
HELPER size_t get_global_id(uint axis) {
  return uint(get_group_id(axis) * get_local_size(axis) + get_local_id(axis));
}
HELPER bool gpubase_is_beyond() {
  return (get_global_id(0) >= get_global_size(0)) | (get_global_id(1) >= get_global_size(1)) |
         (get_global_id(2) >= get_global_size(2));
}

using cl_mem_fence_flags = uint;
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

HELPER void barrier(uint) { __syncthreads(); }
HELPER void mem_fence(uint) { __threadfence(); }
HELPER void read_mem_fence(uint) { __threadfence(); }
HELPER void write_mem_fence(uint) { __threadfence(); }
HELPER void prefetch(const void*, size_t) {}

template <class T>
Unsigned<T>* whole_bits(volatile T* address) {
  static_assert(kIsWhole<T> && sizeof(T) >= 4, "atomics take int, long and their unsigned forms");
  return (Unsigned<T>*)address;
}

#define GPUBASE_ATOMIC(name, call, ...)                 \
  template <class T>                                    \
  T atomic_##name(volatile T* address, ##__VA_ARGS__) { \
    return T(call);                                     \
  }                                                     \
  template <class T>                                    \
  T atom_##name(volatile T* address, ##__VA_ARGS__) {   \
    return T(call);                                     \
  }
#define GPUBASE_UPDATE(name, function, operand) \
  GPUBASE_ATOMIC(name, function(whole_bits(address), operand), Same<T> value)

// clang-format off
GPUBASE_UPDATE(add, atomicAdd, Unsigned<T>(value)) GPUBASE_UPDATE(sub, atomicAdd, -Unsigned<T>(value))
GPUBASE_UPDATE(and, atomicAnd, Unsigned<T>(value)) GPUBASE_UPDATE(or, atomicOr, Unsigned<T>(value))
GPUBASE_UPDATE(xor, atomicXor, Unsigned<T>(value)) GPUBASE_UPDATE(xchg, atomicExch, Unsigned<T>(value))
GPUBASE_ATOMIC(inc, atomicAdd(whole_bits(address), Unsigned<T>(1)))
GPUBASE_ATOMIC(dec, atomicAdd(whole_bits(address), Unsigned<T>(-1)))
GPUBASE_ATOMIC(min, atomicMin((T*)whole_bits(address), value), Same<T> value)
GPUBASE_ATOMIC(max, atomicMax((T*)whole_bits(address), value), Same<T> value)
GPUBASE_ATOMIC(cmpxchg, atomicCAS(whole_bits(address), Unsigned<T>(expected), Unsigned<T>(value)),
               Same<T> expected, Same<T> value)
    // clang-format on
    HELPER float atomic_xchg(volatile float* address, float value) {
  return atomicExch((float*)address, value);
}

// Converts to any pointer, since C++ tells `char` from `signed char`.
struct gpubase_address {
  void* gpubase_start;
  template <class T>
  operator T*() const {
    return static_cast<T*>(gpubase_start);
  }
};
