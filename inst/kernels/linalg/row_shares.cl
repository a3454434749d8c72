// The end of row_pass.cl and of row_sums.cl, which must add in the same order. `shares` has CHUNK
// sums of each work-item. The group adds them up, and writes the first `count` to `to`.
#define WRITE_SHARES(shares, me, count, to)                                              \
  {                                                                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    for (int apart = GROUP / 2; apart > 0; apart /= 2) {                                 \
      if (me < apart) {                                                                  \
        UNROLLED for (int q = 0; q < CHUNK; ++q) shares[q][me] += shares[q][me + apart]; \
      }                                                                                  \
      barrier(CLK_LOCAL_MEM_FENCE);                                                      \
    }                                                                                    \
    if (me < CHUNK && me < (count)) (to)[me] = shares[me][0];                            \
  }
