// A step of each chain of NUTS on a density that other kernels compute. It takes the `gradients`
// and `values` at the `points`, and writes the next of those.

__kernel void GROUP_SIZE(GROUP)
    follow(__global const uchar* given, __global ChainState* states, __global double* memory,
           __global double* draws, __global double* records, __global const double* gradients,
           __global const double* values, __global double* points) {
  __local double shared[TEAM_ROOM];
  __local Sampling sampling;
  const int index = get_group_id(0);
  if (states[index].phase >= WAITING) return;
  keep_near(given, sizeof sampling, (LOCAL uchar*)&sampling);
  TEAM_BARRIER();
  Chain chain;
  Errands errands;
  find_chain(&chain, &sampling, memory, records, shared);
  take_step(&chain, states + index, gradients + index * sampling.size, values + index, &errands);
  __global double* point = points + index * sampling.size;
  for (int turn = errands.place >= 0 ? 0 : 1; turn < 2; ++turn) {
    locate(&chain, turn == 0 ? errands.draw : errands.next, point);
    FOR_LANES(j, turn == 0 ? sampling.size : 0)
      draws[errands.place + j * sampling.chains * sampling.draws] = point[j];
  }
}
