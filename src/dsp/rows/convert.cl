// Stored samples to rows and back, in one pass each way: type, baseline, layout and rounding.
//
// A group moves a patch of samples through local memory, so that neighbouring items touch
// neighbouring samples on both sides. The patch is one channel wide for planar samples, and as wide
// as the host says for interleaved ones. The host sets GROUP, the work-items in a group.

#include "real.cl"

#define LARGEST_PATCH 2048
#define WIDEST_PATCH 64

// As firth::SampleType.
enum { INT16, UINT16, INT32, FLOAT32, FLOAT64_SAMPLES };

// As firth::Pad.
enum { PAD_REFLECT, PAD_EDGE, PAD_ZERO };

// KernelMove in opencl_converter.cpp is the host's side of this. Offsets and strides count samples.
typedef struct {
  long stored_offset, channel_stride, frame_stride;
  long rows_offset, rows_stride;
  int type;
  int channels, frames;
  int first_channel;  // The stream's number for channel 0.
  int width, length;  // Of a patch, in channels and frames: powers of two.
  int low, high, missing;
  int unused;
} Move;

typedef struct {
  int channel;
  int frame;
  int cell;  // In local memory, where each channel has one to spare, against bank conflicts.
  bool exists;
} Place;

INLINE Place place_at(Move move, uint channel, uint frame) {
  const uint across = (move.channels + move.width - 1) / move.width;
  Place place;
  place.channel = (uint)get_group_id(0) % across * move.width + channel;
  place.frame = (uint)get_group_id(0) / across * move.length + frame;
  place.cell = channel * (move.length + 1) + frame;
  place.exists = place.channel < move.channels && place.frame < move.frames;
  return place;
}

INLINE int turns_of(Move move) {
  return move.width * move.length / GROUP;
}

// This item's sample on one turn, when the group goes through its patch in one order or the other.
INLINE Place frame_by_frame(Move move, int turn) {
  const uint index = turn * GROUP + get_local_id(0);
  return place_at(move, index & (move.width - 1), index >> (31 - clz(move.width)));
}

INLINE Place channel_by_channel(Move move, int turn) {
  const uint index = turn * GROUP + get_local_id(0);
  return place_at(move, index >> (31 - clz(move.length)), index & (move.length - 1));
}

INLINE long stored_index(Move move, Place place) {
  return move.stored_offset + place.channel * move.channel_stride + place.frame * move.frame_stride;
}

INLINE long rows_index(Move move, Place place) {
  return move.rows_offset + place.channel * move.rows_stride + place.frame;
}

// A channel's baseline is x + y, of which y is too small to matter except to a centred sample.
INLINE real load_centred(int type, global const uchar* stored, long index, real2 baseline) {
  if (type == INT16) return ((global const short*)stored)[index] - baseline.x - baseline.y;
  if (type == UINT16) return ((global const ushort*)stored)[index] - baseline.x - baseline.y;
  if (type == INT32) return ((global const int*)stored)[index] - baseline.x - baseline.y;
#ifdef cl_khr_fp64
  if (type == FLOAT64_SAMPLES)
    return ((global const double*)stored)[index] - baseline.x - baseline.y;
#endif
  return ((global const float*)stored)[index] - baseline.x - baseline.y;
}

// `counts` is the channel's clipped samples, and then those that were not finite.
INLINE int to_integer(Move move, real value, real baseline, global uint* counts) {
  if (!isfinite(value)) {
    atomic_inc(&counts[1]);
    return move.missing;
  }
  // The clamp is far outside every type's range, and only makes the conversion safe.
  const long whole = (long)rint(clamp(value + baseline, REAL(-1e10), REAL(1e10)));
  const long held = clamp(whole, (long)move.low, (long)move.high);
  if (held != whole) atomic_inc(&counts[0]);
  return (int)held;
}

INLINE void store_sample(Move move, global uchar* stored, Place place, real value,
                         global const real* baseline, global uint* counts) {
  const long index = stored_index(move, place);
  const int channel = move.first_channel + place.channel;
  if (move.type <= INT32) {
    const int whole = to_integer(move, value, baseline[channel], counts + 2 * channel);
    if (move.type == INT32) {
      ((global int*)stored)[index] = whole;
    } else {
      ((global ushort*)stored)[index] = (ushort)whole;
    }
  }
  if (move.type == FLOAT32) ((global float*)stored)[index] = (float)value;
#ifdef cl_khr_fp64
  if (move.type == FLOAT64_SAMPLES) ((global double*)stored)[index] = value;
#endif
}

#define ONE_GROUP __attribute__((reqd_work_group_size(GROUP, 1, 1)))

kernel ONE_GROUP void gather(Move move, global const uchar* stored, global const real2* baseline,
                             global real* rows) {
  local real patch[LARGEST_PATCH + WIDEST_PATCH];
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = frame_by_frame(move, turn);
    if (place.exists) {
      patch[place.cell] = load_centred(move.type, stored, stored_index(move, place),
                                       baseline[move.first_channel + place.channel]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = channel_by_channel(move, turn);
    if (place.exists) rows[rows_index(move, place)] = patch[place.cell];
  }
}

kernel ONE_GROUP void scatter(Move move, global const real* rows, global const real* baseline,
                              global uchar* stored, global uint* counts) {
  local real patch[LARGEST_PATCH + WIDEST_PATCH];
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = channel_by_channel(move, turn);
    if (place.exists) patch[place.cell] = rows[rows_index(move, place)];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = frame_by_frame(move, turn);
    if (place.exists) store_sample(move, stored, place, patch[place.cell], baseline, counts);
  }
}

// Here the "stored" samples are rows too.
kernel ONE_GROUP void add_rows(Move move, global const real* stored, global real* rows) {
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = channel_by_channel(move, turn);
    if (place.exists) rows[rows_index(move, place)] += stored[stored_index(move, place)];
  }
}

kernel ONE_GROUP void clear_rows(Move move, global real* rows) {
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = channel_by_channel(move, turn);
    if (place.exists) rows[rows_index(move, place)] = 0;
  }
}

// Fills rows with what lies beyond one end of a signal of `length` frames. The "stored" samples are
// that signal, from its end sample inward, and so `frame_stride` is 1 at its start and −1 at its
// end.
kernel ONE_GROUP void pad_rows(Move move, int pad, int length, global const real* signal,
                               global real* rows) {
  for (int turn = 0; turn < turns_of(move); ++turn) {
    const Place place = channel_by_channel(move, turn);
    if (!place.exists) continue;
    global const real* end = signal + move.stored_offset + place.channel * move.channel_stride;
    const int distance = move.frame_stride > 0 ? move.frames - place.frame : place.frame + 1;
    real value = pad == PAD_EDGE ? *end : 0;
    if (pad == PAD_REFLECT && distance < length)
      value = 2 * *end - end[distance * move.frame_stride];
    rows[rows_index(move, place)] = value;
  }
}
