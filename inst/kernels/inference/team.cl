// The work-items that serve one chain. Code for a team is written once: src/inference/team.h makes
// it C++ for a team of one. All lanes take the same branches, except within FOR_LANES.

// Places within a chain's arrays. A GPU takes several instructions for each step on longer ones.
typedef int Index;

#define LANES GROUP
#define LANE ((int)get_local_id(0))
// A lane gets the same elements in every such loop, so only others' elements need a barrier.
#define FOR_LANES(i, count) for (Index i = LANE, i##_end = (count); i < i##_end; i += LANES)
// Such a loop waits for memory at each element. Over a long vector, a lane first LOADs a BATCH of
// its elements of all that it reads. IN_BATCH, element `i` of a vector is then number `k` of those.
#define FOR_BATCHES(count)                                                     \
  for (Index batch_start = LANE, batch_end = (count); batch_start < batch_end; \
       batch_start += BATCH * LANES)
#define IN_BATCH(k, i) \
  UNROLLED for (Index k = 0, i = batch_start; k < BATCH; ++k, i += LANES) if (i < batch_end)
// A register that is not always written would stay in use throughout any loop around it.
#define LOAD(type, name, from)                                                                \
  type name[BATCH];                                                                           \
  UNROLLED for (Index nth = 0, at = batch_start; nth < BATCH; ++nth, at += LANES) name[nth] = \
      at < batch_end ? (from)[at] : 0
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
// A team of one leaves it alone: within a ROUTINE, PoCL's groups would all share one copy.
typedef LOCAL double* Team;

// Every lane gets the totals of all lanes' values. It is also a barrier.
HELPER void team_sums(Team team, double* values, int count) {
  if (LANES == 1) return;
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

ROUTINE double team_dot(Team team, __global const double* a, __global const double* b,
                        Index count) {
  double sum = 0;
  FOR_BATCHES(count) {
    LOAD(double, left, a);
    LOAD(double, right, b);
    IN_BATCH(k, i) sum += left[k] * right[k];
  }
  return team_sum(team, sum);
}

// Loads that are on their way together. A loop that the compiler unrolls would take its last turns
// one by one.
#define IN_FLIGHT 16

// Adds up each of `count` series, which start `across` apart and have `length` numbers `along`
// apart. All lanes must have finished those.
ROUTINE void team_totals(Team team, __global const double* from, int count, Index across,
                         int length, Index along, __global double* totals) {
  for (int first = 0; first < count; first += LANES) {
    const int some = min(count - first, LANES), slices = min(LANES / some, 32);
    const int slice = LANE / some;
    __global const double* series = from + (first + LANE % some) * across;
    double sum = 0, terms[IN_FLIGHT];
    for (int start = slice < slices ? slice : length; start < length; start += IN_FLIGHT * slices) {
      UNROLLED for (int k = 0, at = start; k < IN_FLIGHT; ++k, at += slices) terms[k] =
          at < length ? series[at * along] : 0;
      UNROLLED for (int k = 0; k < IN_FLIGHT; ++k) sum += terms[k];
    }
    if (LANES > 1) team[LANE] = sum;
    TEAM_BARRIER();
    if (slice == 0) {
      _Pragma("unroll 8") for (int k = 1; k < slices; ++k) sum += team[k * some + LANE];
      totals[first + LANE] = sum;
    }
    TEAM_BARRIER();
  }
}

// A square matrix, or its transpose, times a vector that all lanes have finished.
ROUTINE void team_times(__global const double* square, Index order, bool is_transposed,
                        __global const double* x, __global double* to) {
  const Index along = is_transposed ? 1 : order, across = is_transposed ? order : 1;
  FOR_LANES(i, order) {
    double sum = 0, left[IN_FLIGHT / 2], right[IN_FLIGHT / 2];
    for (Index start = 0; start < order; start += IN_FLIGHT / 2) {
      UNROLLED for (int k = 0, j = start; k < IN_FLIGHT / 2; ++k, ++j) {
        left[k] = j < order ? square[i * across + j * along] : 0;
        right[k] = j < order ? x[j] : 0;
      }
      UNROLLED for (int k = 0; k < IN_FLIGHT / 2; ++k) sum += left[k] * right[k];
    }
    to[i] = sum;
  }
}

// So many directions share a read of the vector.
#define TOGETHER 4

// Adds to `x` these `amounts` of its parts along orthonormal `directions`. An amount of 0 ends
// them. `count` is a multiple of TOGETHER.
ROUTINE void team_stretch(Team team, __global const double* directions,
                          __global const double* amounts, Index count, Index size,
                          __global double* x) {
  for (Index first = 0; first < count && amounts[first] != 0; first += TOGETHER) {
    double parts[TOGETHER] = {0};
    FOR_BATCHES(size) {
      LOAD(double, value, x);
      UNROLLED for (int d = 0; d < TOGETHER; ++d) {
        LOAD(double, along, directions + (first + d) * size);
        IN_BATCH(k, i) parts[d] += along[k] * value[k];
      }
    }
    team_sums(team, parts, TOGETHER);
    UNROLLED for (int d = 0; d < TOGETHER; ++d) parts[d] *= amounts[first + d];
    FOR_BATCHES(size) {
      LOAD(double, value, x);
      UNROLLED for (int d = 0; d < TOGETHER; ++d) {
        LOAD(double, along, directions + (first + d) * size);
        IN_BATCH(k, i) value[k] += along[k] * parts[d];
      }
      IN_BATCH(k, i) x[i] = value[k];
    }
  }
}

// Brings a struct where reading it need not wait for memory. A barrier must follow.
HELPER void keep_near(__global const uchar* from, int bytes, LOCAL uchar* to) {
  _Pragma("unroll 1") FOR_LANES(i, bytes) to[i] = from[i];
}
