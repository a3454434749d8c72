// A work-group takes one tile of one column. With IS_LOCAL it gathers in BINS of local memory,
// where each group has `copies` of them, so that neighbouring work-items seldom meet.

#define ROW_PARAMETERS                                                                    \
  __global const int *restrict codes, i64 length, int first_code, int groups, int copies, \
      i64 tile, i64 first_task
#define BATCH 4

#define TILES ((length + tile - 1) / tile)
#define COLUMN ((first_task + get_group_id(0)) / TILES)
#define BIN(group) ((group)*copies + (me & (copies - 1)))

// Runs the statement with the `group` and the value `x` of each row that is in a group.
#define FOR_EACH_ROW(type, value_at_row, statement)                       \
  {                                                                       \
    const i64 first = (first_task + get_group_id(0)) % TILES * tile;      \
    const int count = (int)min(tile, length - first);                     \
    for (int at = me; at < count; at += BATCH * GROUP) {                  \
      unsigned own[BATCH];                                                \
      type some[BATCH];                                                   \
      UNROLLED for (int k = 0; k < BATCH; ++k) {                          \
        const i64 row = first + min(at + k * GROUP, count - 1);           \
        own[k] = (unsigned)READ_ONCE(codes + row) - (unsigned)first_code; \
        some[k] = value_at_row;                                           \
      }                                                                   \
      UNROLLED for (int k = 0; k < BATCH; ++k) {                          \
        const unsigned group = own[k];                                    \
        const type x = some[k];                                           \
        if (at + k * GROUP < count && group < (unsigned)groups) statement \
      }                                                                   \
    }                                                                     \
  }
