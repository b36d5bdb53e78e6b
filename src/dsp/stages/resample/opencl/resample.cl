// Polyphase resampling of rows.
//
// A work-item sums one output for CHANNELS channels, which the host sets, so that it loads each tap
// once for all of them. Neighbouring items have neighbouring outputs: their taps lie side by side,
// and their inputs overlap in the cache.

#include "../../../rows/real.cl"

// KernelResampling in resampler.cpp is the host's side of this. Offsets and strides count samples.
typedef struct {
  long in_offset, in_stride;  // From the oldest frame that the first output reaches.
  long out_offset, out_stride;
  int channels, outputs;
  int up, down;
  int length;     // The taps of each output.
  int first_row;  // The first output's number, modulo `up`.
} Tile;

// Tap k of row r is at k · up + r.
kernel void resample(Tile tile, global const real* taps, global const real* in, global real* out) {
  const int output = get_global_id(0);
  const int first_channel = get_global_id(1) * CHANNELS;
  if (output >= tile.outputs) return;
  const int number = tile.first_row + output;
  const long frame =
      (long)number * tile.down / tile.up - (long)tile.first_row * tile.down / tile.up;
  taps += number % tile.up;

  global const real* rows[CHANNELS];
  real sums[CHANNELS];
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) {
    rows[i] =
        in + tile.in_offset + min(first_channel + i, tile.channels - 1) * tile.in_stride + frame;
    sums[i] = 0;
  }
  for (int k = 0; k < tile.length; ++k) {
    const real tap = taps[k * tile.up];
#pragma unroll
    for (int i = 0; i < CHANNELS; ++i) sums[i] += tap * rows[i][k];
  }
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) {
    const int channel = first_channel + i;
    if (channel < tile.channels)
      out[tile.out_offset + channel * tile.out_stride + output] = sums[i];
  }
}
