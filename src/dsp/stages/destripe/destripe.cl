// The automatic gain around destriping's matrix. destriper.hpp says what each step computes.
//
// Dimension 1 of each launch is the channel, and neighbouring items have neighbouring frames.

#include "../../rows/real.cl"

// KernelRows in opencl_destriper.cpp is the host's side of this. Both count samples.
typedef struct {
  long offset, stride;
} Rows;

#define ROW(data, rows) (data + rows.offset + (long)get_global_id(1) * rows.stride)

// The items that share a run, so that they read a whole sector of memory at a time.
#define TEAM 8
#define LARGEST_GROUP 256

kernel void sum_runs(int runs, int run, Rows in, global const real* samples, Rows out,
                     global real* sums) {
  local real shares[LARGEST_GROUP];
  const int item = get_local_id(0);
  const int team = min(TEAM, (int)get_local_size(0));
  const int number = (int)get_global_id(0) / team;
  real sum = 0;
  for (int frame = item % team; frame < run && number < runs; frame += team) {
    const real value = ROW(samples, in)[number * run + frame];
    if (isfinite(value)) sum += fabs(value);
  }
  shares[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item % team != 0 || number >= runs) return;
  for (int member = 1; member < team; ++member) sum += shares[item + member];
  ROW(sums, out)[number] = sum;
}

kernel void smooth(int count, int length, global const real* window, Rows in,
                   global const real* sums, Rows out, global real* levels) {
  const int number = get_global_id(0);
  if (number >= count) return;
  real level = 0;
  for (int k = 0; k < length; ++k) level += window[k] * ROW(sums, in)[number + k];
  ROW(levels, out)[number] = level;
}

// `run` is a power of two.
INLINE real level_at(global const real* levels, int frame, int run) {
  const int number = frame >> (31 - clz(run));
  const real share = (real)(frame & (run - 1)) / run;
  return levels[number] + (levels[number + 1] - levels[number]) * share;
}

kernel void divide_by_levels(int frames, int run, Rows in, global const real* samples, Rows at,
                             global const real* levels, Rows out, global real* results) {
  const int frame = get_global_id(0);
  if (frame >= frames) return;
  const real ratio = ROW(samples, in)[frame] / level_at(ROW(levels, at), frame, run);
  ROW(results, out)[frame] = isfinite(ratio) ? ratio : 0;
}

kernel void subtract_stripes(int frames, int run, Rows in, global const real* samples, Rows at,
                             global const real* levels, Rows out, global real* stripes) {
  const int frame = get_global_id(0);
  if (frame >= frames) return;
  global real* place = ROW(stripes, out) + frame;
  *place = ROW(samples, in)[frame] - level_at(ROW(levels, at), frame, run) * *place;
}
