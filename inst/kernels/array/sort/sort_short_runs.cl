// Sorts each run of `run` values. A value finds its place by counting those that come before it.

__kernel void GROUP_SIZE(GROUP)
    sort_short_runs(__global const value_t* restrict from, i64 length, i64 first_group, int run,
                    ORDER_PARAMETERS, __global value_t* restrict to, __global int* to_places) {
  const i64 at = (first_group + get_group_id(0)) * GROUP + get_local_id(0);
  if (at >= length) return;
  const int own = (int)at % run;
  const value_t x = from[at];
  const sort_key key = ORDER_KEY(x);
  i64 place = at - own;
  for (int k = 0; k < run; ++k) {
    const value_t y = from[at - own + k];
    const sort_key other = ORDER_KEY(y);
    place += other < key || (other == key && k < own) ? 1 : 0;
  }
  to[place] = x;
  if (WITH_ORDER) to_places[place] = own + 1;
}
