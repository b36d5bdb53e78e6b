// What both kernels of polyphase resampling are given. The host sets GROUP, the work-items in a
// group.

#include "../../../rows/real.cl"

// KernelResampling in resampler.cpp is the host's side of this. Offsets and strides count samples.
typedef struct {
  long in_offset;  // Of the oldest frame that an output `first_row` before the first would reach.
  long in_channel_stride, in_frame_stride;
  long out_offset, out_channel_stride, out_frame_stride;
  int channels, outputs;
  int up, down;
  int length;     // The taps of each output.
  int first_row;  // The first output's number, modulo `up`.
} Tile;

// The oldest frame that an output reaches.
INLINE int frame_of(Tile tile, int output) {
  return (long)(tile.first_row + output) * tile.down / tile.up;
}
