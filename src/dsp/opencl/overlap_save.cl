// Overlap-save. A transform takes a *pair* of consecutive blocks of one channel, as its real and
// imaginary parts; real taps keep the two apart. The taps lie so that the outputs to keep come
// first.
//
// A transform that fits a work-group is one kernel, which reads the signal once and writes it once:
//
//     convolve_pairs
//
// A longer one is 16, 256, … such transforms, between radix-16 passes through a scratch buffer:
//
//     split_pairs → [split_more →] convolve_parts → [merge_more →] merge_pairs
//
// Samples that are not finite enter as zeros, and `spoil` marks the outputs that they reach.

#include "group_fft.cl"
#include "tile.cl"

#define ONE_GROUP __attribute__((reqd_work_group_size(GROUP, 1, 1)))

// KernelPairs in fft_filter.cpp is the host's side of this.
typedef struct {
  int size;  // Of a transform.
  int step;  // Sums kept from each block.
  uint per_channel;
  uint first;  // The number of this launch's first pair, counting through the channels.
  uint stamp;  // What this tile sets a channel's entry in `suspects` to, if it needs `spoil`.
} Pairs;

typedef struct {
  int channel;
  int frame;
} Pair;

INLINE Pair pair_at(Pairs pairs, uint index) {
  const uint number = pairs.first + index;
  const Pair pair = {number / pairs.per_channel, number % pairs.per_channel * 2 * pairs.step};
  return pair;
}

// z[k] = point `point` + k·`stride` of a pair.
INLINE void load_pair(real2* z, Input input, Pairs pairs, Pair pair, int point, int stride,
                      global uint* suspects) {
  const int first = pair.frame + point;
  if (within_block(input, pair.frame, pair.frame + pairs.step + pairs.size)) {
    global const real* re = input.block + (first - input.past_frames);
    global const real* im = re + pairs.step;
#pragma unroll
    for (int k = 0; k < 16; ++k) z[k] = (real2)(re[k * stride], im[k * stride]);
  } else {
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      const int frame = first + k * stride;
      z[k] = (real2)(sample_at(input, frame), sample_at(input, frame + pairs.step));
    }
  }

  // One sum shows whether any sample needs a closer look.
  real2 sum = z[0];
#pragma unroll
  for (int k = 1; k < 16; ++k) sum += z[k];
  if (isfinite(sum.x + sum.y)) return;
  atomic_xchg(&suspects[pair.channel], pairs.stamp);
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    z[k] = (real2)(isfinite(z[k].x) ? z[k].x : 0, isfinite(z[k].y) ? z[k].y : 0);
  }
}

INLINE void store_sum(Tile tile, global real* out, int frame, real sum) {
  const uint output = (uint)frame / tile.decimate;
  if (output * tile.decimate == frame && output < tile.outputs) out[output] = sum;
}

// The reverse of load_pair(), for points with re and im swapped.
INLINE void store_pair(const real2* z, Tile tile, global real* out, Pairs pairs, Pair pair,
                       int point, int stride) {
  out = output_of(tile, out, pair.channel);
  const int first = pair.frame + point;
  if (tile.decimate == 1 && pair.frame + 2 * pairs.step <= tile.outputs) {
    global real* re = out + first;
    global real* im = re + pairs.step;
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      if (point + k * stride < pairs.step) {
        re[k * stride] = z[k].y;
        im[k * stride] = z[k].x;
      }
    }
  } else {
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      if (point + k * stride < pairs.step) {
        store_sum(tile, out, first + k * stride, z[k].y);
        store_sum(tile, out, first + k * stride + pairs.step, z[k].x);
      }
    }
  }
}

INLINE void load_points(real2* z, global const real2* from, int stride) {
#pragma unroll
  for (int k = 0; k < 16; ++k) z[k] = from[k * stride];
}

INLINE void store_points(const real2* z, global real2* to, int stride) {
#pragma unroll
  for (int k = 0; k < 16; ++k) to[k * stride] = z[k];
}

kernel ONE_GROUP void convolve_pairs(Tile tile, Pairs pairs, global const real* restrict past,
                                     global const real* restrict block, global real* restrict out,
                                     global uint* suspects, global const uint* filter_of_channel,
                                     global const real2* spectra, global const real2* twiddles) {
  local real2 exchange[EXCHANGE_SIZE];
  const Pair pair = pair_at(pairs, get_group_id(0));
  const long filter = filter_of_channel[tile.first_channel + pair.channel];
  real2 z[16];
  load_pair(z, input_of(tile, past, block, pair.channel), pairs, pair, get_local_id(0), GROUP,
            suspects);
  group_convolve(z, spectra + filter * POINTS, twiddles, exchange);
  store_pair(z, tile, out, pairs, pair, get_local_id(0), GROUP);
}

// In a radix-16 pass over blocks of `size` points, each item holds 16 points `stride` apart.
typedef struct {
  uint block;
  int point;
  int stride;
  long offset;  // Of its first point in the scratch buffer.
} Column;

INLINE Column own_column(int size) {
  const uint stride = size / 16;
  const uint block = (uint)get_global_id(0) / stride;
  const uint point = (uint)get_global_id(0) % stride;
  const Column column = {block, point, stride, (long)block * size + point};
  return column;
}

// The angles are exact fractions, and these passes wait on memory, so no table is worth its reads.
INLINE void twiddle_column(real2* z, Column column) {
  const real half_turns_per_point = REAL(-0.125) / column.stride;
  real2 powers[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    const real half_turns = (column.point * exponent_of(i)) * half_turns_per_point;
    powers[i] = (real2)(cospi(half_turns), sinpi(half_turns));
  }
  twiddle(z, powers);
}

kernel ONE_GROUP void split_pairs(Tile tile, Pairs pairs, global const real* restrict past,
                                  global const real* restrict block, global uint* suspects,
                                  global real2* restrict scratch) {
  const Column column = own_column(pairs.size);
  const Pair pair = pair_at(pairs, column.block);
  real2 z[16];
  load_pair(z, input_of(tile, past, block, pair.channel), pairs, pair, column.point, column.stride,
            suspects);
  dft16(z);
  twiddle_column(z, column);
  store_points(z, scratch + column.offset, column.stride);
}

kernel ONE_GROUP void split_more(int size, global real2* scratch) {
  const Column column = own_column(size);
  real2 z[16];
  load_points(z, scratch + column.offset, column.stride);
  dft16(z);
  twiddle_column(z, column);
  store_points(z, scratch + column.offset, column.stride);
}

kernel ONE_GROUP void convolve_parts(Tile tile, Pairs pairs, global real2* scratch,
                                     global const uint* filter_of_channel,
                                     global const real2* spectra, global const real2* twiddles) {
  local real2 exchange[EXCHANGE_SIZE];
  const uint parts = pairs.size / POINTS;
  const uint part = get_group_id(0);
  const long filter = filter_of_channel[tile.first_channel + pair_at(pairs, part / parts).channel];
  scratch += (long)part * POINTS + get_local_id(0);
  real2 z[16];
  load_points(z, scratch, GROUP);
  group_convolve(z, spectra + filter * pairs.size + part % parts * POINTS, twiddles, exchange);
  store_points(z, scratch, GROUP);
}

kernel ONE_GROUP void merge_more(int size, global real2* scratch) {
  const Column column = own_column(size);
  real2 z[16];
  load_points(z, scratch + column.offset, column.stride);
  twiddle_column(z, column);
  dft16(z);
  store_points(z, scratch + column.offset, column.stride);
}

kernel ONE_GROUP void merge_pairs(Tile tile, Pairs pairs, global const real2* restrict scratch,
                                  global real* restrict out) {
  const Column column = own_column(pairs.size);
  real2 z[16];
  load_points(z, scratch + column.offset, column.stride);
  twiddle_column(z, column);
  dft16(z);
  store_pair(z, tile, out, pairs, pair_at(pairs, column.block), column.point, column.stride);
}

// The last step in making the taps' spectra, in place, after any split_more.
kernel ONE_GROUP void transform_parts(global real2* spectra, global const real2* twiddles) {
  local real2 exchange[EXCHANGE_SIZE];
  spectra += (long)get_group_id(0) * POINTS + get_local_id(0);
  real2 z[16];
  load_points(z, spectra, GROUP);
  group_forward(z, twiddles, exchange);
  store_points(z, spectra, GROUP);
}

// Sets to NaN the outputs that a non-finite sample reaches, as a direct sum would. An item takes
// `run` outputs of one channel, and nearly always has nothing to do.
kernel ONE_GROUP void spoil(Tile tile, uint stamp, int channels, int run, global const real* past,
                            global const real* block, global real* out,
                            global const uint* suspects) {
  const uint runs = (tile.outputs + run - 1) / run;
  const int channel = (uint)get_global_id(0) / runs;
  if (channel >= channels || suspects[channel] != stamp) return;

  const Input input = input_of(tile, past, block, channel);
  const int first = (uint)get_global_id(0) % runs * run;
  int frame = first * tile.decimate;
  int last_bad = -1;
  for (int output = first; output < min(first + run, tile.outputs); ++output) {
    const int oldest = output * tile.decimate;
    for (; frame < oldest + tile.taps; ++frame) {
      if (!isfinite(sample_at(input, frame))) last_bad = frame;
    }
    if (last_bad >= oldest) output_of(tile, out, channel)[output] = NAN;
  }
}
