// Folds the middle axis of an array of inner x length x outer elements. A file in folds/ gives the
// State, and says how to start one, add a value, merge two and finish. Those files are also
// compiled as C++, by src/backend/cpu/array/folds.h.
//
// A group does one task, and is arranged as lanes_i x lanes_k x the rest along the three axes. The
// middle axis may be cut into `splits` runs, for other groups to do, and a launch takes only
// `slice` elements of each run, after the `skipped` ones. In either case the states go to
// `partials`, and a launch with FROM_STATES folds those. With a WIDTH of 2 a lane takes two
// neighbours, which `inner` counts as one.

#ifdef FROM_STATES
typedef State Inputs;
#define PARAMETERS , __global const State* states_in
#define FETCH(inputs, index) COPY_STATE(inputs, states_in[index])
#define ADD(state, inputs, position) merge(&state, &inputs)
#else
#define FETCH(inputs, index) fetch(&inputs, (index)ARGUMENTS)
#define ADD(state, inputs, position) add(&state, compute(&inputs ARGUMENTS), position)
#endif

__kernel void GROUP_SIZE(GROUP)
    fold(__global result_t* result, __global State* partials, i64 inner, i64 length, i64 outer,
         i64 run, i64 skipped, i64 slice, unsigned lanes_i, unsigned lanes_k, unsigned tasks_i,
         unsigned splits, unsigned first_task, unsigned finishes PARAMETERS) {
  __local State states[GROUP];
  const unsigned me = get_local_id(0);
  const unsigned lane_i = me % lanes_i, lane_k = me / lanes_i % lanes_k;
  const unsigned lane_o = me / lanes_i / lanes_k, lanes_o = GROUP / lanes_i / lanes_k;
  const i64 step = lanes_k * inner;
  unsigned widest = 1;
  while (widest < lanes_k) widest *= 2;

  const unsigned task = first_task + get_group_id(0);
  const unsigned slab = tasks_i == 1 ? task : task / tasks_i;
  const unsigned block = splits == 1 ? slab : slab / splits, split = slab - block * splits;
  const i64 i = (i64)(task - slab * tasks_i) * lanes_i + lane_i;
  const i64 o = (i64)block * lanes_o + lane_o;
  const bool is_active = i < inner && o < outer && lane_o < lanes_o;
  const i64 first = split * run + skipped;
  const i64 left = min(run - skipped, length - first);
  const int count = is_active && left > 0 ? (int)min(slice, left) : 0;

  State own[WIDTH];
  UNROLLED for (int w = 0; w < WIDTH; ++w) start(&own[w]);
  i64 index = (o * length + first + lane_k) * inner + i;
  for (int at = lane_k; at < count; at += BATCH * lanes_k, index += BATCH * step) {
    UNROLLED for (int w = 0; w < WIDTH; ++w) {
      Inputs inputs[BATCH];
      UNROLLED for (int k = 0; k < BATCH; ++k) {
        const i64 place = (at + k * (int)lanes_k < count ? index + k * step : index) * WIDTH | w;
        FETCH(inputs[k], place);
      }
      UNROLLED for (int k = 0; k < BATCH; ++k) {
        if (at + k * (int)lanes_k < count) ADD(own[w], inputs[k], first + at + k * lanes_k);
      }
    }
  }

  UNROLLED for (int w = 0; w < WIDTH; ++w) {
    State other;
    // The upper half of the lanes hands over to the lower, and each slot is written only once.
    for (unsigned apart = widest / 2; apart > 0; apart /= 2) {
      if (lane_k >= apart && lane_k < 2 * apart) COPY_STATE(states[me], own[w]);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (is_active && lane_k < apart && lane_k + apart < lanes_k) {
        COPY_STATE(other, states[me + apart * lanes_i]);
        merge(&own[w], &other);
      }
    }
    if (is_active && lane_k == 0) {
      const i64 slot = ((o * splits + split) * inner + i) * WIDTH + w;
      if (skipped > 0) {
        COPY_STATE(other, partials[slot]);
        merge(&own[w], &other);
      }
      if (finishes) {
        result[slot] = finish(&own[w]);
      } else {
        COPY_STATE(partials[slot], own[w]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
