HELPER uint4 gpu_philox(uint4 counter, uint2 key) {
  const gpubase_words given = {counter.x, counter.y, counter.z, counter.w};
  const gpubase_words words = gpubase_philox(given, key.x, key.y);
  const uint4 result = {words.a, words.b, words.c, words.d};
  return result;
}

#undef HAS_DOUBLES
#undef u64
#undef UNROLLED
#undef MULTIPLY_ADD
#undef HELPER
