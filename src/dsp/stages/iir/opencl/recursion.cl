// Second-order sections, in the form that cascade.hpp describes, on runs as recursion.hpp defines
// them.
//
// A work-item has one stretch of one channel, and keeps its state in registers. The first stretch
// goes on from the channel's state. Each other one starts a run-in earlier from a guess, which has
// decayed by its first frame. Neighbouring items have neighbouring channels, so they share the
// cache lines of interleaved samples and of the forward results that wait for the backward pass.
//
// The host sets SECTIONS, ENDS, BACKWARD, and WIDE_STATE to 1 if the state is float64.

#include "../../../rows/real.cl"

#if WIDE_STATE
typedef double wide;
#else
typedef float wide;
#endif

#if BACKWARD
typedef wide forward_result;
#else
typedef real forward_result;
#endif

// More sections would not fit the registers anyway.
#if SECTIONS <= 12
#define FOR_EACH_SECTION(i) _Pragma("unroll") for (int i = 0; i < SECTIONS; ++i)
#else
#define FOR_EACH_SECTION(i) for (int i = 0; i < SECTIONS; ++i)
#endif

// Unrolled both ways, the product in turn_around() makes AMD's compiler spill. Elsewhere than on
// NVIDIA's GPUs, each row of it shifts the state down by a section instead.
#define ROLLS_TURNAROUND !NVIDIA

#define STATES (2 * SECTIONS)

// The frames that are loaded together, so that their latencies overlap.
#define CHUNK (NVIDIA || !WIDE_STATE || SECTIONS <= 8 ? 8 : 2)

// As firth::dsp::RunEnds.
enum { REFLECT, EDGE, ZEROS, FILTFILT };

// KernelRecursion in recursion.cpp is the host's side of this. Frames count from the first wanted
// one, and offsets and strides count samples.
typedef struct {
  long in_offset, in_channel_stride, in_frame_stride;
  long out_offset, out_channel_stride, out_frame_stride;
  int channels, first_channel, all_channels;
  int before, frames, after;  // The input that is at hand.
  int ends_signal, has_output;
  int stretch, run_in, look_ahead, reflection;
} Tile;

typedef struct {
  wide coefficients[SECTIONS][5];
  wide settled[SECTIONS][2];
  wide dc_gain;
} Cascade;

typedef struct {
  wide s[SECTIONS][2];
} State;

// What one work-item reads and writes.
typedef struct {
  global const real* in;
  global real* out;
  global forward_result* forward;
  long forward_offset, forward_stride;
  int first, end;  // The frames whose results it writes.
} Stretch;

INLINE real sample_at(Tile tile, Stretch own, int frame) {
  return own.in[frame * tile.in_frame_stride];
}

INLINE global forward_result* forward_at(Stretch own, int frame) {
  return own.forward + (own.forward_offset + frame * own.forward_stride);
}

INLINE wide advance(State* state, constant Cascade* cascade, wide x) {
  FOR_EACH_SECTION(i) {
    constant wide* c = cascade->coefficients[i];
    const wide y = c[0] * x + state->s[i][0];
    state->s[i][0] = state->s[i][0] + (c[1] * x + state->s[i][1]) - c[3] * y;
    state->s[i][1] = c[2] * x + state->s[i][1] - c[4] * y;
    x = y;
  }
  return x;
}

// As if `x` had always been there. NaN puts the state between runs.
INLINE void settle(State* state, constant Cascade* cascade, wide x) {
  FOR_EACH_SECTION(i) {
    state->s[i][0] = cascade->settled[i][0] * x;
    state->s[i][1] = cascade->settled[i][1] * x;
  }
}

INLINE bool has_zeros_beyond(Tile tile, int reflected) {
  return ENDS == REFLECT ? reflected < tile.reflection : ENDS == ZEROS;
}

INLINE void start_run(State* state, constant Cascade* cascade, Tile tile, Stretch own, int frame) {
  const int most = min(tile.reflection, tile.frames + tile.after - 1 - frame);
  int distance = 0;
  while (distance < most && isfinite(sample_at(tile, own, frame + distance + 1))) ++distance;
  const wide twice = 2 * (wide)sample_at(tile, own, frame);
  settle(state, cascade,
         has_zeros_beyond(tile, distance) ? 0 : twice - sample_at(tile, own, frame + distance));
  for (; distance > 0; --distance) {
    advance(state, cascade, twice - sample_at(tile, own, frame + distance));
  }
}

// Goes on to `limit` or to a missing sample, and returns the frame that it has come to.
INLINE int go_forward(State* state, constant Cascade* cascade, Tile tile, Stretch own, int frame,
                      int limit) {
  for (; frame + CHUNK <= limit; frame += CHUNK) {
    real x[CHUNK];
    int is_whole = 1;
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) {
      x[i] = sample_at(tile, own, frame + i);
      is_whole &= isfinite(x[i]);
    }
    if (!is_whole) break;
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) {
      const wide y = advance(state, cascade, x[i]);
      if (frame + i >= own.first) *forward_at(own, frame + i) = y;
    }
  }
  for (; frame < limit && isfinite(sample_at(tile, own, frame)); ++frame) {
    const wide y = advance(state, cascade, sample_at(tile, own, frame));
    if (frame >= own.first) *forward_at(own, frame) = y;
  }
  return frame;
}

// Makes the forward state the one in which the backward pass comes back from a value `beyond` that
// goes on for ever.
INLINE void turn_around(State* state, constant Cascade* cascade, global const wide* turnaround,
                        wide beyond) {
  State forward = *state;
  settle(state, cascade, cascade->dc_gain * beyond);
#if ROLLS_TURNAROUND
#pragma unroll 1
  for (int j = 0; j < SECTIONS; ++j) {
    const wide first = forward.s[0][0] - cascade->settled[j][0] * beyond;
    const wide second = forward.s[0][1] - cascade->settled[j][1] * beyond;
    FOR_EACH_SECTION(i) {
      forward.s[i][0] = forward.s[(i + 1) % SECTIONS][0];
      forward.s[i][1] = forward.s[(i + 1) % SECTIONS][1];
    }
#else
  FOR_EACH_SECTION(j) {
    const wide first = forward.s[j][0] - cascade->settled[j][0] * beyond;
    const wide second = forward.s[j][1] - cascade->settled[j][1] * beyond;
#endif
    FOR_EACH_SECTION(i) {
      global const wide* row = turnaround + 2 * i * STATES + 2 * j;
      state->s[i][0] += row[0] * first + row[1] * second;
      state->s[i][1] += row[STATES] * first + row[STATES + 1] * second;
    }
  }
}

// Writes the results of frames [first, end) of one run. `state` is the forward one after them.
INLINE void go_backward(State state, constant Cascade* cascade, global const wide* turnaround,
                        Tile tile, Stretch own, int first, int end) {
  const int at_hand = tile.frames + tile.after;
  const int limit = min(own.end + tile.look_ahead, at_hand);
  const int stop = go_forward(&state, cascade, tile, own, end, limit);
  const bool ends = stop < limit || (tile.ends_signal && stop == at_hand);

  const int most = ends ? min(tile.reflection, tile.before + stop - 1) : 0;
  const wide last = sample_at(tile, own, stop - 1);
  wide outermost = last;
  int reflected = 0;
  for (; reflected < most && isfinite(sample_at(tile, own, stop - 2 - reflected)); ++reflected) {
    outermost = 2 * last - sample_at(tile, own, stop - 2 - reflected);
    *forward_at(own, stop + reflected) = advance(&state, cascade, outermost);
  }

  int frame = stop + reflected - 1;
  if (ends && ENDS != FILTFILT) {
    turn_around(&state, cascade, turnaround, has_zeros_beyond(tile, reflected) ? 0 : outermost);
  } else {
    settle(&state, cascade, *forward_at(own, frame));
  }
  for (; frame >= first; frame -= CHUNK) {
    wide x[CHUNK];
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) x[i] = *forward_at(own, max(frame - i, first));
#pragma unroll
    for (int i = 0; i < CHUNK; ++i) {
      const wide y = advance(&state, cascade, x[i]);
      if (frame - i >= first && frame - i < end) own.out[(frame - i) * tile.out_frame_stride] = y;
    }
  }
}

// Value i of channel c's state is at i · all_channels + c.
kernel void recursion(Tile tile, constant wide* numbers, global const wide* turnaround,
                      global const real* in, global real* out, global const wide* old_state,
                      global wide* new_state, global wide* waiting) {
  constant Cascade* cascade = (constant Cascade*)numbers;
  const int item = get_global_id(0);
  const int items = (tile.frames + tile.stretch - 1) / tile.stretch * tile.channels;
  if (item >= items) return;
  const int channel = item % tile.channels;
  const int first = item / tile.channels * tile.stretch;

  Stretch own;
  own.in = in + tile.in_offset + channel * tile.in_channel_stride;
  own.out = out + tile.out_offset + channel * tile.out_channel_stride;
  own.end = min(first + tile.stretch, tile.frames);
  own.first = tile.has_output ? first : own.end;
#if BACKWARD
  own.forward = waiting;
  own.forward_offset = item - (long)first * items;
  own.forward_stride = items;
#else
  own.forward = own.out;
  own.forward_offset = 0;
  own.forward_stride = tile.out_frame_stride;
#endif

  const long place = tile.first_channel + channel;
  const long step = tile.all_channels;
  int frame = max(first - tile.run_in, 0);
  State state;
  settle(&state, cascade, sample_at(tile, own, frame));
  if (frame == 0) {
    FOR_EACH_SECTION(i) {
      state.s[i][0] = old_state[2 * i * step + place];
      state.s[i][1] = old_state[(2 * i + 1) * step + place];
    }
  }

  while (frame < own.end) {
    if (!isfinite(sample_at(tile, own, frame))) {
      settle(&state, cascade, NAN);
      if (frame >= own.first) own.out[frame * tile.out_frame_stride] = NAN;
      ++frame;
      continue;
    }
    if (!isfinite(state.s[SECTIONS - 1][1])) start_run(&state, cascade, tile, own, frame);
    const int written = max(frame, own.first);
    frame = go_forward(&state, cascade, tile, own, frame, own.end);
    if (BACKWARD && frame > written) {
      go_backward(state, cascade, turnaround, tile, own, written, frame);
    }
  }

  if (own.end < tile.frames) return;
  FOR_EACH_SECTION(i) {
    new_state[2 * i * step + place] = state.s[i][0];
    new_state[(2 * i + 1) * step + place] = state.s[i][1];
  }
}
