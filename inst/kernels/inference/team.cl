// The work-items that serve one chain. Code for a team is written once: src/inference/team.h makes
// it C++ for a team of one. All lanes take the same branches, except within FOR_LANES.

#define LANES GROUP
#define LANE ((int)get_local_id(0))
// A lane gets the same elements in every such loop, so only others' elements need a barrier.
#define FOR_LANES(i, count) for (i64 i = LANE; i < (count); i += LANES)
// Such a loop waits for memory at each element. Over a long vector, a lane first LOADs a BATCH of
// its elements of all that it reads. IN_BATCH, element `i` of a vector is then number `k` of those.
#define FOR_BATCHES(count)                                                   \
  for (i64 batch_start = LANE, batch_end = (count); batch_start < batch_end; \
       batch_start += BATCH * LANES)
#define IN_BATCH(k, i) \
  UNROLLED for (i64 k = 0, i = batch_start; k < BATCH; ++k, i += LANES) if (i < batch_end)
#define LOAD(type, name, from) \
  type name[BATCH];            \
  IN_BATCH(nth, at) name[nth] = (from)[at]
#if LANES > 1
#define TEAM_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
#define TEAM_BARRIER()
#endif
#define SHAPED HELPER

// A team calls these seldom and from many places. Inlined, they would double the compiler's work.
#define CALLED(name) \
  ROUTINE double called_##name(double x) { return name(x); }
CALLED(exp)
CALLED(log)
CALLED(log1p)
CALLED(sin)
CALLED(cos)
CALLED(sinh)
CALLED(cosh)
CALLED(tanh)
ROUTINE double called_runif(u64 key, u64 index) { return gpu_runif(key, index); }
#undef exp
#define exp called_exp
#undef log
#define log called_log
#undef log1p
#define log1p called_log1p
#undef sin
#define sin called_sin
#undef cos
#define cos called_cos
#undef sinh
#define sinh called_sinh
#undef cosh
#define cosh called_cosh
#undef tanh
#define tanh called_tanh
#define gpu_runif called_runif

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

ROUTINE double team_sum(Team team, double value) {
  team_sums(team, &value, 1);
  return value;
}

ROUTINE double team_dot(Team team, __global const double* a, __global const double* b, i64 count) {
  double sum = 0;
  FOR_BATCHES(count) {
    LOAD(double, left, a);
    LOAD(double, right, b);
    IN_BATCH(k, i) sum += left[k] * right[k];
  }
  return team_sum(team, sum);
}

// Adds up each of `count` series, which start `across` apart and have `length` numbers `along`
// apart. The totals are as far apart as the series. All lanes must have finished those.
ROUTINE void team_totals(Team team, __global const double* from, int count, i64 across, int length,
                         i64 along, __global double* totals) {
  for (int first = 0; first < count; first += LANES) {
    const int some = min(count - first, LANES), slices = min(LANES / some, 32);
    const int slice = LANE / some;
    __global const double* series = from + (first + LANE % some) * across;
    double sum = 0;
    _Pragma("unroll 16") for (int k = slice < slices ? slice : length; k < length; k += slices) {
      sum += series[k * along];
    }
    team[LANE] = sum;
    TEAM_BARRIER();
    if (slice == 0) {
      _Pragma("unroll 4") for (int k = 1; k < slices; ++k) sum += team[k * some + LANE];
      totals[(first + LANE) * across] = sum;
    }
    TEAM_BARRIER();
  }
}

// A square matrix, or its transpose, times a vector that all lanes have finished.
ROUTINE void team_times(__global const double* square, i64 order, bool is_transposed,
                        __global const double* x, __global double* to) {
  const i64 along = is_transposed ? 1 : order, across = is_transposed ? order : 1;
  FOR_LANES(i, order) {
    double sum = 0;
    _Pragma("unroll 8") for (i64 j = 0; j < order; ++j) sum +=
        square[i * across + j * along] * x[j];
    to[i] = sum;
  }
}
