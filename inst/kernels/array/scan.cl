// The running fold of an expression. Each group does one run, and starts from the `partials` that
// fold.cl left for the runs before it. A chunk passes through local memory, so that a work-item
// gets BATCH neighbours; BATCH is odd, which keeps those in different banks.

// Each work-item's state merged with those of the items before it, left in states[0].
HELPER void scan_group(LOCAL State (*states)[GROUP], State state, int me) {
  int half_used = 0;
  for (int apart = 1; apart < GROUP; apart *= 2) half_used = 1 - half_used;
  for (int apart = 1; apart < GROUP; apart *= 2) {
    states[half_used][me] = state;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me >= apart) state = merge(states[half_used][me - apart], state);
    half_used = 1 - half_used;
  }
  states[0][me] = state;
  barrier(CLK_LOCAL_MEM_FENCE);
}

__kernel void GROUP_SIZE(GROUP)
    scan(__global value_t* result, __global const State* partials, i64 length, i64 run PARAMETERS) {
  __local value_t chunk[GROUP * BATCH];
  __local State states[2][GROUP];
  const int me = get_local_id(0);
  const int runs_before = get_group_id(0);
  const i64 first = runs_before * run;
  const int count = (int)min(run, length - first);

  State carry = start();
  for (int other = me; other < runs_before; other += GROUP) carry = merge(carry, partials[other]);
  scan_group(states, carry, me);
  carry = states[0][GROUP - 1];

  for (int done = 0; done < count; done += GROUP * BATCH) {
    Inputs inputs[BATCH];
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      inputs[k] = fetch(first + min(done + k * GROUP + me, count - 1) ARGUMENTS);
    }
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      chunk[k * GROUP + me] = done + k * GROUP + me < count ? compute(inputs[k] ARGUMENTS) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    value_t values[BATCH];
    State state = start();
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      values[k] = chunk[me * BATCH + k];
      state = add(state, values[k], 0);
    }
    scan_group(states, state, me);
    state = me == 0 ? carry : merge(carry, states[0][me - 1]);
    carry = merge(carry, states[0][GROUP - 1]);
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      state = add(state, values[k], 0);
      chunk[me * BATCH + k] = finish(state);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED for (int k = 0; k < BATCH; ++k) {
      const int at = done + k * GROUP + me;
      if (at < count) result[first + at] = chunk[k * GROUP + me];
    }
  }
}
