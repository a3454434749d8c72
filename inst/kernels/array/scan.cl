// The running fold of an expression. Each group does one run, and starts from the `partials` that
// fold.cl left for the runs before it. A chunk passes through local memory, so that a work-item
// gets BATCH neighbours; BATCH is odd, which keeps those in different banks.

// For a state in local or global memory.
#define MERGE_COPY(state, from) \
  {                             \
    State other;                \
    COPY_STATE(other, from);    \
    merge(state, &other);       \
  }

// Each work-item's state merged with those of the items before it, left in states[0].
HELPER void scan_group(LOCAL State (*states)[GROUP], State* state, int me) {
  int turn = 0;
  for (int apart = 1; apart < GROUP; apart *= 2) turn = 1 - turn;
  for (int apart = 1; apart < GROUP; apart *= 2) {
    COPY_STATE(states[turn][me], *state);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me >= apart) MERGE_COPY(state, states[turn][me - apart])
    turn = 1 - turn;
  }
  COPY_STATE(states[0][me], *state);
  barrier(CLK_LOCAL_MEM_FENCE);
}

__kernel void GROUP_SIZE(GROUP) scan(__global value_t* result, __global const State* partials,
                                     i64 length, i64 run, int first_run PARAMETERS) {
  __local value_t chunk[GROUP * BATCH];
  __local State states[2][GROUP];
  const int me = get_local_id(0);
  const int runs_before = first_run + get_group_id(0);
  const i64 first = runs_before * run;
  const int count = (int)min(run, length - first);

  State carry;
  start(&carry);
  for (int before = me; before < runs_before; before += GROUP) MERGE_COPY(&carry, partials[before])
  scan_group(states, &carry, me);
  COPY_STATE(carry, states[0][GROUP - 1]);

  for (int done = 0; done < count; done += GROUP * BATCH) {
    Inputs inputs[BATCH];
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      fetch(&inputs[k], first + min(done + k * GROUP + me, count - 1) ARGUMENTS);
    }
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      chunk[k * GROUP + me] = done + k * GROUP + me < count ? compute(&inputs[k] ARGUMENTS) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    value_t values[BATCH];
    State state;
    start(&state);
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      values[k] = chunk[me * BATCH + k];
      add(&state, values[k], 0);
    }
    scan_group(states, &state, me);
    COPY_STATE(state, carry);
    if (me > 0) MERGE_COPY(&state, states[0][me - 1])
    MERGE_COPY(&carry, states[0][GROUP - 1])
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      add(&state, values[k], 0);
      chunk[me * BATCH + k] = finish(&state);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED for (int k = 0; k < BATCH; ++k) {
      const int at = done + k * GROUP + me;
      if (at < count) result[first + at] = chunk[k * GROUP + me];
    }
  }
}
