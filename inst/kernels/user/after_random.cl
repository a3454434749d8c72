HELPER uint4 gpu_philox(uint4 counter, uint2 key) {
  gpubase_words words = {counter.x, counter.y, counter.z, counter.w};
  gpubase_philox(&words, key.x, key.y);
  const uint4 result = {words.a, words.b, words.c, words.d};
  return result;
}

#undef HAS_DOUBLES
#undef u64
#undef UNROLLED
#undef MULTIPLY_ADD
#undef HELPER
