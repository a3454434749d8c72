// Folds the middle axis of an array of inner x length x outer elements. A group is arranged as
// lanes_i x lanes_k x the rest along those axes, and takes one task after another. The middle axis
// may be cut into `splits` runs, whose states go to `partials`; then a launch with FROM_STATES
// folds those. With a WIDTH of 2 a lane takes two neighbours, which `inner` counts as one.

#ifdef FROM_STATES
typedef State Inputs;
#define PARAMETERS , __global const State* states_in
#define FETCH(index) states_in[index]
#define ADD(state, inputs, position) merge(state, inputs)
#else
#define FETCH(index) fetch((index)ARGUMENTS)
#define ADD(state, inputs, position) add(state, compute(inputs ARGUMENTS), position)
#endif

__kernel void GROUP_SIZE(GROUP)
    fold(__global result_t* result, __global State* partials, i64 inner, i64 length, i64 outer,
         i64 run, unsigned lanes_i, unsigned lanes_k, unsigned tasks_i, unsigned splits,
         unsigned tasks PARAMETERS) {
  __local State states[GROUP];
  const unsigned me = get_local_id(0);
  const unsigned lane_i = me % lanes_i, lane_k = me / lanes_i % lanes_k;
  const unsigned lane_o = me / lanes_i / lanes_k, lanes_o = GROUP / lanes_i / lanes_k;
  const i64 step = lanes_k * inner;
  unsigned widest = 1;
  while (widest < lanes_k) widest *= 2;

  for (unsigned task = get_group_id(0); task < tasks; task += get_num_groups(0)) {
    const unsigned slab = tasks_i == 1 ? task : task / tasks_i;
    const unsigned block = splits == 1 ? slab : slab / splits, split = slab - block * splits;
    const i64 i = (i64)(task - slab * tasks_i) * lanes_i + lane_i;
    const i64 o = (i64)block * lanes_o + lane_o;
    const bool is_active = i < inner && o < outer && lane_o < lanes_o;
    const i64 first = split * run;
    const int count = is_active ? (int)min(run, length - first) : 0;

    State own[WIDTH];
    UNROLLED for (int w = 0; w < WIDTH; ++w) own[w] = start();
    i64 index = (o * length + first + lane_k) * inner + i;
    for (int at = lane_k; at < count; at += BATCH * lanes_k, index += BATCH * step) {
      UNROLLED for (int w = 0; w < WIDTH; ++w) {
        Inputs inputs[BATCH];
        UNROLLED for (int k = 0; k < BATCH; ++k) {
          inputs[k] = FETCH((at + k * (int)lanes_k < count ? index + k * step : index) * WIDTH | w);
        }
        UNROLLED for (int k = 0; k < BATCH; ++k) {
          if (at + k * (int)lanes_k >= count) continue;
          own[w] = ADD(own[w], inputs[k], first + at + k * lanes_k);
        }
      }
    }

    UNROLLED for (int w = 0; w < WIDTH; ++w) {
      State state = own[w];
      // The upper half of the lanes hands over to the lower, and each slot is written only once.
      for (unsigned apart = widest / 2; apart > 0; apart /= 2) {
        if (lane_k >= apart && lane_k < 2 * apart) states[me] = state;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (is_active && lane_k < apart && lane_k + apart < lanes_k) {
          state = merge(state, states[me + apart * lanes_i]);
        }
      }
      if (is_active && lane_k == 0) {
        if (splits == 1) {
          result[(o * inner + i) * WIDTH + w] = finish(state);
        } else {
          partials[((o * splits + split) * inner + i) * WIDTH + w] = state;
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
}
