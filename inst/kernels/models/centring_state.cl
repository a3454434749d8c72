// What fronts.cl and centring.cl share while they work on one chain.

// NOLINTBEGIN(performance-enum-size): an enum of OpenCL C cannot name its type.
enum Sweep { ELIMINATE, SUBSTITUTE, PULL_BACK_SUBSTITUTION, PULL_BACK_ELIMINATION };
// NOLINTEND(performance-enum-size)

typedef struct {
  LOCAL const CentringPlan* plan;
  LOCAL const Tier* tiers;
  __global const i64* indices;
  __global const double* frozen;
  __global double* work;
  Team team;
  // What multiplies the frozen information.
  double precision;
} Centring;
