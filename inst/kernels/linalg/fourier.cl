// A FourierPass, whose radix is FIRST * SECOND. A task is one transform of that length. SECOND
// work-items each do a transform of length FIRST in registers, and exchange the results through
// local memory. Then FIRST work-items each do one of length SECOND. The text of those two small
// transforms is generated.

#define RADIX (FIRST * SECOND)
#define TASKS (SECOND == 1 ? GROUP : GROUP / FIRST)
// The spare element puts a task's results in different banks.
#define SLOT(k, part, task) ((k) * (SECOND * TASKS + 1) + (part)*TASKS + (task))

// Multiplies number k by exp(-2 pi i (start + k step) / length).
#define TURN(count, start, step, length)                    \
  {                                                         \
    const real from = -2 * (real)(start) / (real)(length);  \
    const real by = -2 * (real)(step) / (real)(length);     \
    const real step_re = cospi(by), step_im = sinpi(by);    \
    real turn_re = cospi(from), turn_im = sinpi(from);      \
    UNROLLED for (int k = 0; k < count; ++k) {              \
      const real old_re = re[k], old_turn = turn_re;        \
      re[k] = MAD(old_re, turn_re, -im[k] * turn_im);       \
      im[k] = MAD(old_re, turn_im, im[k] * turn_re);        \
      turn_re = MAD(old_turn, step_re, -turn_im * step_im); \
      turn_im = MAD(old_turn, step_im, turn_im * step_re);  \
    }                                                       \
  }

// The two parts take turns in local memory, which halves what a group needs of it.
#define EXCHANGE(values)                                                                 \
  if (is_reader) {                                                                       \
    UNROLLED for (int k = 0; k < FIRST; ++k) exchange[SLOT(k, part, slot)] = values[k];  \
  }                                                                                      \
  barrier(CLK_LOCAL_MEM_FENCE);                                                          \
  if (is_writer) {                                                                       \
    UNROLLED for (int j = 0; j < SECOND; ++j) values[j] = exchange[SLOT(own, j, later)]; \
  }

// After the first pass, all of a task's frequencies leave its own remainder.
#define IS_NEEDED(task) ((task) < tasks && (stride == 1 || 2 * ((task) % period) <= period))

__kernel void GROUP_SIZE(GROUP)
    fourier(__global const real* restrict from_re, __global const real* restrict from_im,
            __global real* restrict to_re, __global real* restrict to_im, i64 stride, i64 length,
            i64 period, i64 tasks_of_block, i64 tasks, i64 first_group) {
  const int me = get_local_id(0), slot = me % TASKS, part = me / TASKS;
  const i64 first_task = (first_group + get_group_id(0)) * TASKS;
  const bool is_reader = part < SECOND && IS_NEEDED(first_task + slot);
  real re[FIRST], im[FIRST];
  if (is_reader) {
    const i64 task = first_task + slot;
    const i64 block = tasks == tasks_of_block ? 0 : task / tasks_of_block;
    const i64 at = task + (block * (RADIX - 1) + part) * tasks_of_block;
    UNROLLED for (int j = 0; j < FIRST; ++j) {
      re[j] = from_re[at + j * SECOND * tasks_of_block];
      im[j] = IS_COMPLEX ? from_im[at + j * SECOND * tasks_of_block] : 0;
    }
    transform_first(re, im);
    if (SECOND > 1) TURN(FIRST, 0, part, RADIX)
  }

#if SECOND > 1
  __local real exchange[SLOT(FIRST, 0, 0)];
  // Neighbouring work-items write neighbours: a task's own results at first, later several tasks'.
  const int own = stride == 1 ? me % FIRST : part, later = stride == 1 ? me / FIRST : slot;
  const bool is_writer = own < FIRST && later < TASKS && IS_NEEDED(first_task + later);
  EXCHANGE(re)
  barrier(CLK_LOCAL_MEM_FENCE);
  EXCHANGE(im)
  if (is_writer) transform_second(re, im);
#define RESULTS SECOND
#define APART FIRST
#else
  const int own = 0, later = slot;
  const bool is_writer = is_reader;
#define RESULTS FIRST
#define APART 1
#endif

  if (is_writer) {
    const i64 task = first_task + later, row = task / stride;
    if (length > RADIX) {
      const i64 p = tasks == tasks_of_block ? row : row % (length / RADIX);
      TURN(RESULTS, p * own, p * APART, length)
    }
    const i64 at = task + (row * (RADIX - 1) + own) * stride;
    const int last = period > 1 && stride == 1 ? RADIX / 2 : RADIX;
    UNROLLED for (int k = 0; k < RESULTS; ++k) {
      if (own + k * APART > last) continue;
      to_re[at + k * APART * stride] = re[k];
      to_im[at + k * APART * stride] = im[k];
    }
    if (length == RADIX && 2 * task % period != 0) {
      const i64 mirror = (2 * row + 1) * RADIX * stride - at;
      UNROLLED for (int k = 0; k < RESULTS; ++k) {
        to_re[mirror - k * APART * stride] = re[k];
        to_im[mirror - k * APART * stride] = -im[k];
      }
    }
  }
}
