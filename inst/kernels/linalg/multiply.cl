// c = a * b, or with a sign c += sign * a * b. A group of ITEMS_M x ITEMS_N work-items computes one
// tile of c, each item WORK x WORK elements in registers. The factors pass through local memory in
// slices DEPTH deep, and the next slice is fetched while this one is used. A_DEEP and B_DEEP say
// that a factor is contiguous along the inner dimension. That dimension may be split among groups,
// each writing a whole c of its own.

#define TILE_M (ITEMS_M * WORK)
#define TILE_N (ITEMS_N * WORK)
#define FETCHES(width) ((width * DEPTH + GROUP - 1) / GROUP)

// Local memory is read PACK numbers at a time.
typedef struct ALIGNED(PACK_BYTES) {
  real at[PACK];
} Pack;

// Where element e of a slice lies: across the tile's width, and down the slice's depth. All sizes
// are powers of two, so the place of a work-item's fetch q is that of `me` plus that of q * GROUP.
#define ACROSS(width, deep, e) (deep ? (e) / DEPTH : (e) % width)
#define DOWN(width, deep, e) (deep ? (e) % DEPTH : (e) / width)
#define ADDRESS(stride, deep, across, down) (deep ? (across)*stride + down : (down)*stride + across)
#define IN_SLICE(width, q) ((q + 1) * GROUP <= width * DEPTH || me + q * GROUP < width * DEPTH)

#define FOR_EACH_FETCH(width, deep, statement)                \
  UNROLLED for (int q = 0; q < FETCHES(width); ++q) {         \
    const int more_across = ACROSS(width, deep, q * GROUP);   \
    const int more_down = DOWN(width, deep, q * GROUP);       \
    const int across = ACROSS(width, deep, me) + more_across; \
    const int down = DOWN(width, deep, me) + more_down;       \
    if (IN_SLICE(width, q)) statement;                        \
  }

#define FETCH(to, from, stride, width, deep, wanted) \
  FOR_EACH_FETCH(width, deep,                        \
                 to[q] = wanted ? from[ADDRESS(stride, deep, more_across, more_down)] : 0)

#define PLACE(to, from, width, deep) \
  FOR_EACH_FETCH(width, deep, to[down][across / PACK].at[across % PACK] = from[q])

__kernel void GROUP_SIZE(GROUP)
    multiply(__global const real* restrict a, i64 a_offset, i64 a_stride,
             __global const real* restrict b, i64 b_offset, i64 b_stride, __global real* restrict c,
             i64 c_offset, i64 c_stride, i64 m, i64 n, i64 k, i64 k_per_split, i64 first_group,
             int sign, int skips_upper) {
  // The spare pack keeps the writes of a deep factor in different banks.
  __local Pack a_slices[2][DEPTH][TILE_M / PACK + 1];
  __local Pack b_slices[2][DEPTH][TILE_N / PACK + 1];
  const unsigned me = get_local_id(0);
  const int my_row = me % ITEMS_M, my_column = me / ITEMS_M;

  const i64 tiles_m = (m + TILE_M - 1) / TILE_M, tiles_n = (n + TILE_N - 1) / TILE_N;
  const i64 group = first_group + get_group_id(0);
  const i64 row = group % tiles_m * TILE_M;
  const i64 column = group / tiles_m % tiles_n * TILE_N;
  const i64 split = group / (tiles_m * tiles_n);
  const int rows = (int)min((i64)TILE_M, m - row), columns = (int)min((i64)TILE_N, n - column);
  if (skips_upper && row + rows <= column) return;
  const i64 first = split * k_per_split;
  a += a_offset + ADDRESS(a_stride, A_DEEP, row + ACROSS(TILE_M, A_DEEP, me),
                          first + DOWN(TILE_M, A_DEEP, me));
  b += b_offset + ADDRESS(b_stride, B_DEEP, column + ACROSS(TILE_N, B_DEEP, me),
                          first + DOWN(TILE_N, B_DEEP, me));

  real sums[WORK][WORK];
  UNROLLED for (int j = 0; j < WORK; ++j) {
    UNROLLED for (int i = 0; i < WORK; ++i) sums[j][i] = 0;
  }

  const int depth = (int)min(k_per_split, k - first);
  int filling = 0;
  // Turn t fetches slice t and multiplies slice t - 1.
  for (int done = 0; done < depth + DEPTH; done += DEPTH) {
    real a_next[FETCHES(TILE_M)], b_next[FETCHES(TILE_N)];
    const int left = depth - done;
    if (left >= DEPTH && rows == TILE_M && columns == TILE_N) {
      FETCH(a_next, a, a_stride, TILE_M, A_DEEP, true)
      FETCH(b_next, b, b_stride, TILE_N, B_DEEP, true)
    } else {
      FETCH(a_next, a, a_stride, TILE_M, A_DEEP, across < rows && down < left)
      FETCH(b_next, b, b_stride, TILE_N, B_DEEP, across < columns && down < left)
    }
    a += A_DEEP ? DEPTH : DEPTH * a_stride;
    b += B_DEEP ? DEPTH : DEPTH * b_stride;

    if (done > 0) {
      UNROLLED for (int d = 0; d < DEPTH; ++d) {
        real from_a[WORK], from_b[WORK];
        UNROLLED for (int i = 0; i < WORK; ++i) {
          from_a[i] = a_slices[1 - filling][d][i / PACK * ITEMS_M + my_row].at[i % PACK];
          from_b[i] = b_slices[1 - filling][d][i / PACK * ITEMS_N + my_column].at[i % PACK];
        }
        UNROLLED for (int j = 0; j < WORK; ++j) {
          UNROLLED for (int i = 0; i < WORK; ++i) {
            sums[j][i] = MAD(from_a[i], from_b[j], sums[j][i]);
          }
        }
      }
    }

    PLACE(a_slices[filling], a_next, TILE_M, A_DEEP)
    PLACE(b_slices[filling], b_next, TILE_N, B_DEEP)
    filling = 1 - filling;
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  c += c_offset + (split * n + column) * c_stride + row;
  UNROLLED for (int j = 0; j < WORK; ++j) {
    const int across = (j / PACK * ITEMS_N + my_column) * PACK + j % PACK;
    UNROLLED for (int i = 0; i < WORK; ++i) {
      const int down = (i / PACK * ITEMS_M + my_row) * PACK + i % PACK;
      if (down < rows && across < columns) {
        const i64 at = across * c_stride + down;
        c[at] = sign != 0 ? c[at] + sign * sums[j][i] : sums[j][i];
      }
    }
  }
}
