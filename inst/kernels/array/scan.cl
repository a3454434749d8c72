// The running fold of an expression. Each group does one run, and starts from the `partials` that
// fold.cl left for the runs before it. A chunk passes through local memory, so that a work-item
// gets BATCH neighbours; BATCH is odd, which keeps those in different banks.
//
// With IS_CHAINED, a run is one chunk and the values are read only once. Groups take the runs in
// the order in which they start, and wait for the partials that they need. Each run publishes its
// own total, but every GROUPth the total of all so far. So the order of the additions is fixed.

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

#if IS_CHAINED
// Each 32 bits of a state travel in 64 with a mark, so that no fence has to order data and flag.
#define WORDS ((int)(sizeof(State) / sizeof(unsigned)))
typedef union {
  State state;
  unsigned words[WORDS];
} Packed;

HELPER void publish(volatile __global u64* partials, int run, const State* state) {
  Packed packed;
  COPY_STATE(packed.state, *state);
  UNROLLED for (int k = 0; k < WORDS; ++k) partials[(i64)run * WORDS + k] =
      (u64)1 << 32 | packed.words[k];
}

HELPER void await(volatile __global u64* partials, int run, State* state) {
  Packed packed;
  for (u64 marks = 0; marks >> 32 == 0;) {
    marks = ~(u64)0;
    UNROLLED for (int k = 0; k < WORDS; ++k) {
      const u64 word = partials[(i64)run * WORDS + k];
      packed.words[k] = (unsigned)word;
      marks &= word;
    }
  }
  COPY_STATE(*state, packed.state);
}

// Finds the state of all the runs before this one, whose own is in `total`.
HELPER void look_back(volatile __global u64* partials, int run, LOCAL State (*states)[GROUP],
                      State* total, State* carry, int me) {
  const bool closes = run % GROUP == GROUP - 1;
  if (me == GROUP - 1 && !closes) publish(partials, run, total);
  const int wanted = run - run % GROUP - 1 + me;
  if (wanted >= 0 && wanted < run) await(partials, wanted, carry);
  barrier(CLK_LOCAL_MEM_FENCE);
  scan_group(states, carry, me);
  COPY_STATE(*carry, states[0][GROUP - 1]);
  if (me == GROUP - 1 && closes) {
    merge(total, carry);
    publish(partials, run, total);
  }
}
#endif

// With IS_CHAINED, `partials` starts as zeros, and its first 64 bits count the groups that have
// started.
__kernel void GROUP_SIZE(GROUP) scan(__global value_t* result, __global State* partials, i64 length,
                                     i64 run, int first_run PARAMETERS) {
  __local value_t chunk[GROUP * BATCH];
  __local State states[2][GROUP];
  const int me = get_local_id(0);
  State carry;
  start(&carry);
#if IS_CHAINED
  __local int ticket;
  if (me == 0) ticket = atomic_add((__global int*)partials, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  const int runs_before = ticket;
#else
  const int runs_before = first_run + get_group_id(0);
  for (int before = me; before < runs_before; before += GROUP) MERGE_COPY(&carry, partials[before])
  scan_group(states, &carry, me);
  COPY_STATE(carry, states[0][GROUP - 1]);
#endif
  const i64 first = runs_before * run;
  const int count = (int)min(run, length - first);

  for (int done = 0; done < (IS_CHAINED ? 1 : count); done += GROUP * BATCH) {
    Inputs inputs[BATCH];
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      fetch(&inputs[k], first + min(done + k * GROUP + me, count - 1) ARGUMENTS);
    }
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      chunk[k * GROUP + me] = done + k * GROUP + me < count ? compute(&inputs[k] ARGUMENTS) : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    State total, before, state;
    start(&total);
    UNROLLED for (int k = 0; k < BATCH; ++k) add(&total, chunk[me * BATCH + k], 0);
    scan_group(states, &total, me);
    start(&before);
    if (me > 0) COPY_STATE(before, states[0][me - 1]);
    COPY_STATE(total, states[0][GROUP - 1]);
#if IS_CHAINED
    look_back((__global u64*)partials + 1, runs_before, states, &total, &carry, me);
#endif
    COPY_STATE(state, carry);
    merge(&state, &before);
    merge(&carry, &total);
    UNROLLED for (int k = 0; k < BATCH; ++k) {
      add(&state, chunk[me * BATCH + k], 0);
      chunk[me * BATCH + k] = finish(&state);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED for (int k = 0; k < BATCH; ++k) {
      const int at = done + k * GROUP + me;
      if (at < count) result[first + at] = chunk[k * GROUP + me];
    }
  }
}
