// A tile as the filter kernels see it. Its samples are in the working precision, and centred.
//
// Usually a channel's frames lie next to each other. If the host sets LANES above 1, those of
// `block` and `out` are interleaved, and that many neighbouring work-items each take one channel.

#include "../../../rows/real.cl"

#ifndef LANES
#define LANES 1
#endif

// KernelTile in row_filter.hpp is the host's side of this. Offsets and strides count samples.
typedef struct {
  long past_offset, past_stride;
  long block_offset, block_stride;
  long out_offset, out_stride;
  int block_frame_stride, out_frame_stride;
  int past_frames;  // The input is this many frames of `past`, and then `block`.
  int frames;       // Of input in all.
  int outputs;
  int taps;
  int decimate;
  int channels;
  int first_channel;  // The stream's number for the tile's channel 0.
  int unused;
} Tile;

// One channel's input.
typedef struct {
  global const real* past;
  global const real* block;
  long stride;  // Between the frames of `block`.
  int past_frames;
  int frames;
} Input;

// One channel's output.
typedef struct {
  global real* samples;
  long stride;
} Output;

INLINE Input input_of(Tile tile, global const real* past, global const real* block, int channel) {
  const Input input = {past + tile.past_offset + channel * tile.past_stride,
                       block + tile.block_offset + channel * tile.block_stride,
                       LANES == 1 ? 1 : tile.block_frame_stride, tile.past_frames, tile.frames};
  return input;
}

INLINE Output output_of(Tile tile, global real* out, int channel) {
  const Output output = {out + tile.out_offset + channel * tile.out_stride,
                         LANES == 1 ? 1 : tile.out_frame_stride};
  return output;
}

// Zero past the end. It always loads, so that neighbouring calls need not wait for each other.
INLINE real sample_at(Input input, long frame) {
  const int held = frame < input.frames ? frame : input.frames - 1;
  const int in_block = held - input.past_frames;
  const real sample = *(in_block < 0 ? input.past + held : input.block + in_block * input.stride);
  return frame < input.frames ? sample : 0;
}

// Whether frames [first, end) all lie in the block, where they need no checks.
INLINE bool within_block(Input input, long first, long end) {
  return first >= input.past_frames && end <= input.frames;
}
