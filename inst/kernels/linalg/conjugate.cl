// The numbers that the kernels of conjugate gradients hand on, as in
// backend/gpu/linalg/conjugate.cpp. Once the steps have stopped the length is 0, and the kernels
// that are still queued do nothing.

#define WEIGHTED_SQUARES 0
#define SQUARES 1
#define TARGET 2
#define STEPS 3
#define IS_INDEFINITE 4
#define LENGTH 5
#define MOMENTUM 6

// Valid in work-item 0.
HELPER real group_sum(LOCAL real* shares, real mine) {
  const int me = get_local_id(0);
  shares[me] = mine;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int apart = GROUP / 2; apart > 0; apart /= 2) {
    if (me < apart) shares[me] += shares[me + apart];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return shares[0];
}
