// Integer arithmetic, so that the host can demand the exact answer.
kernel void scramble(global uint* values, uint factor) {
  const size_t i = get_global_id(0);
  values[i] = values[i] * factor + (uint)i;
}
