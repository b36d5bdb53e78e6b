// A tile as the filter kernels see it: rows in, rows out.

#include "real.cl"

// KernelTile in row_filter.hpp is the host's side of this. Offsets and strides count samples.
typedef struct {
  long past_offset, past_stride;
  long block_offset, block_stride;
  long out_offset, out_stride;
  int past_frames;  // The input is this many frames of `past`, and then `block`.
  int frames;       // Of input in all.
  int outputs;
  int taps;
  int decimate;
  int first_channel;  // The stream's number for the tile's channel 0.
} Tile;

// One channel's input.
typedef struct {
  global const real* past;
  global const real* block;
  int past_frames;
  int frames;
} Input;

INLINE Input input_of(Tile tile, global const real* past, global const real* block, int channel) {
  const Input input = {past + tile.past_offset + channel * tile.past_stride,
                       block + tile.block_offset + channel * tile.block_stride, tile.past_frames,
                       tile.frames};
  return input;
}

INLINE global real* output_of(Tile tile, global real* out, int channel) {
  return out + tile.out_offset + channel * tile.out_stride;
}

// Zero past the end.
INLINE real sample_at(Input input, long frame) {
  if (frame < input.past_frames) return input.past[frame];
  return frame < input.frames ? input.block[frame - input.past_frames] : 0;
}

// Whether frames [first, end) all lie in the block, where they need no checks.
INLINE bool within_block(Input input, long first, long end) {
  return first >= input.past_frames && end <= input.frames;
}
