// The work-items that serve one chain. Code for a team is written once: src/inference/team.h makes
// it C++ for a team of one. All lanes take the same branches, except within FOR_LANES.

#define LANES GROUP
#define LANE ((int)get_local_id(0))
// A lane gets the same elements in every such loop, so only others' elements need a barrier.
#define FOR_LANES(i, count) for (i64 i = LANE; i < (count); i += LANES)
#if LANES > 1
#define TEAM_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define TEAM_BARRIER()
#endif
#define SHAPED HELPER

#define MOST_TEAM_SUMS 6
#define TEAM_PARTS (LANES < 16 ? LANES : 16)
#define TEAM_ROOM (MOST_TEAM_SUMS * (LANES + TEAM_PARTS))
typedef LOCAL double* Team;

// Every lane gets the totals of all lanes' values. It is also a barrier.
HELPER void team_sums(Team team, double* values, int count) {
  LOCAL double* parts = team + MOST_TEAM_SUMS * LANES;
  UNROLLED for (int k = 0; k < count; ++k) team[k * LANES + LANE] = values[k];
  TEAM_BARRIER();
  for (int part = LANE; part < count * TEAM_PARTS; part += LANES) {
    LOCAL double* from = team + part / TEAM_PARTS * LANES + part % TEAM_PARTS;
    double sum = 0;
    UNROLLED for (int k = 0; k < LANES; k += TEAM_PARTS) sum += from[k];
    parts[part] = sum;
  }
  TEAM_BARRIER();
  UNROLLED for (int k = 0; k < count; ++k) {
    values[k] = 0;
    UNROLLED for (int part = 0; part < TEAM_PARTS; ++part) values[k] +=
        parts[k * TEAM_PARTS + part];
  }
}

HELPER double team_sum(Team team, double value) {
  team_sums(team, &value, 1);
  return value;
}

HELPER double team_dot(Team team, __global const double* a, __global const double* b, i64 count) {
  double sum = 0;
  FOR_LANES(i, count) sum += a[i] * b[i];
  return team_sum(team, sum);
}

// A square matrix, or its transpose, times a vector that all lanes have finished.
HELPER void team_times(__global const double* square, i64 order, bool is_transposed,
                       __global const double* x, __global double* to) {
  const i64 along = is_transposed ? 1 : order, across = is_transposed ? order : 1;
  FOR_LANES(i, order) {
    double sum = 0;
    _Pragma("unroll 8") for (i64 j = 0; j < order; ++j) sum +=
        square[i * across + j * along] * x[j];
    to[i] = sum;
  }
}
