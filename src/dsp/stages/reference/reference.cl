// Takes the median or the mean of each frame off rows.
//
// A group has FRAMES consecutive frames, so that neighbouring items read neighbouring samples. Each
// frame has a team of TEAM items, which share out its channels:
//
//     item       0 … FRAMES−1       FRAMES … 2·FRAMES−1    …
//     channels   0, TEAM, …         1, TEAM+1, …           …
//
// For the median, an item holds its first HELD channels in registers. It reads any others again on
// each pass, so any number of channels fits. An item writes only the samples that it alone reads,
// so it works in place. The host sets GROUP, the work-items in a group, and MOST_FRAMES to powers
// of two, and CHANNELS to about as many as the largest reference has.

#include "../../rows/real.cl"

#define FRAMES (GROUP < MOST_FRAMES ? GROUP : MOST_FRAMES)
#define TEAM (GROUP / FRAMES)
#define MOST_HELD ((NVIDIA ? 64 : 24) / (FLOAT64 ? 2 : 1))  // With more, compilers spill.
#define HELD (CHANNELS / TEAM < MOST_HELD ? CHANNELS / TEAM : MOST_HELD)

// KernelFrames in common_reference.cpp is the host's side of this. Offsets and strides count
// samples.
typedef struct {
  long in_offset, in_stride;
  long out_offset, out_stride, out_frame_stride;
  int first, channels;  // These entries of the tables make up the reference.
  int frames;
  int unused;
} Shape;

// One item's part of one frame.
typedef struct {
  global const real* samples;  // Row 0.
  global real* results;
  long in_stride, out_stride;
  global const int* row_of;  // For each channel of the reference.
  global const real* weights;
  int first;  // Its first channel, and its place in the team.
  int end;    // 0 for a frame past the last.
  int frame;
  int lane;  // The frame's place in the group.
} Share;

#define EACH_CHANNEL(share) for (int channel = share.first; channel < share.end; channel += TEAM)

INLINE Share share_of(Shape shape, global const real* in, global real* out,
                      global const int* row_of, global const real* weights) {
  Share share;
  share.lane = get_local_id(0) % FRAMES;
  share.frame = get_group_id(0) * FRAMES + share.lane;
  share.samples = in + shape.in_offset + min(share.frame, shape.frames - 1);
  share.results =
      out + shape.out_offset + min(share.frame, shape.frames - 1) * shape.out_frame_stride;
  share.in_stride = shape.in_stride;
  share.out_stride = shape.out_stride;
  share.row_of = row_of + shape.first;
  share.weights = weights + shape.first;
  share.first = get_local_id(0) / FRAMES;
  share.end = share.frame < shape.frames ? shape.channels : 0;
  return share;
}

INLINE real weighted(Share share, int channel) {
  return share.samples[share.row_of[channel] * share.in_stride] * share.weights[channel];
}

// Samples that are loaded together, so that their latencies overlap.
#define AT_ONCE 8

INLINE void subtract(Share share, real reference, global const real* inverse_weights) {
  // A frame with no finite value has no reference, and stays as it is.
  if (!isfinite(reference)) reference = 0;
  for (int first = share.first; first < share.end; first += AT_ONCE * TEAM) {
    global real* places[AT_ONCE];
    real results[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) {
      const int channel = first + i * TEAM < share.end ? first + i * TEAM : first;
      places[i] = share.results + share.row_of[channel] * share.out_stride;
      results[i] = share.samples[share.row_of[channel] * share.in_stride] -
                   reference * inverse_weights[channel];
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; ++i) *places[i] = results[i];
  }
}

// A key is an unsigned integer that sorts as its value does.
#if FLOAT64
typedef ulong key;
#define KEY_BITS 64
#define as_real as_double
#else
typedef uint key;
#define KEY_BITS 32
#define as_real as_float
#endif
#define KEY_SIGN ((key)1 << (KEY_BITS - 1))

INLINE real value_of(key code) {
  return as_real(code & KEY_SIGN ? code ^ KEY_SIGN : ~code);
}

// What is not finite counts as greater than any value.
INLINE real finite_or_infinity(real value) {
  return isfinite(value) ? value : INFINITY;
}

// Runs the statement with `value` as each of the item's values, of which the first are `held`.
#define EACH_VALUE(share, held, statement)                                                \
  _Pragma("unroll") for (int i = 0; i < HELD; ++i) {                                      \
    const real value = held[i];                                                           \
    statement;                                                                            \
  }                                                                                       \
  _Pragma("unroll 1") for (int i = share.first + HELD * TEAM; i < share.end; i += TEAM) { \
    const real value = finite_or_infinity(weighted(share, i));                            \
    statement;                                                                            \
  }

// The number of a frame's values that are less than `bound`. Its team adds them up in `totals`,
// which are zero.
INLINE int count_below(Share share, const real* held, real bound, local int* totals) {
  float count = 0;  // GPUs add these more quickly than integers.
  EACH_VALUE(share, held, if (value < bound) count += 1);
  atomic_add(&totals[share.lane], (int)count);
  barrier(CLK_LOCAL_MEM_FENCE);
  return totals[share.lane];
}

// A bound is raised a bit at a time, from the top of its key, while no more than half the values
// are below it. It ends as the upper median, unless every frame has exactly half below it sooner.
kernel FIXED_GROUP void subtract_median(Shape shape, global const real* in, global real* out,
                                        global const int* row_of, global const real* weights,
                                        global const real* inverse_weights) {
  local int totals[KEY_BITS + 1][FRAMES];
  local int is_unsettled[KEY_BITS + 1];
  local real lowers[GROUP];
  local real uppers[GROUP];
  const Share share = share_of(shape, in, out, row_of, weights);
  const int item = get_local_id(0);
  for (int i = share.first; i <= KEY_BITS; i += TEAM) totals[i][share.lane] = 0;
  for (int i = item; i <= KEY_BITS; i += GROUP) is_unsettled[i] = i >= KEY_BITS - 1;

  real held[HELD];
#pragma unroll
  for (int i = 0; i < HELD; ++i) {
    held[i] = weighted(share, min(share.first + i * TEAM, shape.channels - 1));
  }
#pragma unroll
  for (int i = 0; i < HELD; ++i) {
    held[i] = share.first + i * TEAM < share.end ? finite_or_infinity(held[i]) : INFINITY;
  }
  // Items past the last channel or frame have read samples that others will write.
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  const int count = count_below(share, held, INFINITY, totals[KEY_BITS]);

  key bound = 0;
  int below = 0;
  for (int bit = KEY_BITS - 1; bit >= 0; --bit) {
    const key trial = bound | (key)1 << bit;
    const int found = count_below(share, held, value_of(trial), totals[bit]);
    if (found <= count / 2) {
      bound = trial;
      below = found;
    }
    if (!is_unsettled[bit]) break;
    if (below != count / 2 && bit > 0) is_unsettled[bit - 1] = 1;
  }

  const real limit = value_of(bound);
  real lower = -INFINITY;
  real upper = INFINITY;
  EACH_VALUE(share, held, if (value < limit) lower = fmax(lower, value);
             else upper = fmin(upper, value));
  lowers[item] = lower;
  uppers[item] = upper;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int member = 0; member < TEAM; ++member) {
    lower = fmax(lower, lowers[member * FRAMES + share.lane]);
    upper = fmin(upper, uppers[member * FRAMES + share.lane]);
  }
  if (2 * below < count) lower = upper;
  subtract(share, lower * REAL(0.5) + upper * REAL(0.5), inverse_weights + shape.first);
}

kernel FIXED_GROUP void subtract_mean(Shape shape, global const real* in, global real* out,
                                      global const int* row_of, global const real* weights,
                                      global const real* inverse_weights) {
  local real sums[GROUP];
  local int counts[GROUP];
  const Share share = share_of(shape, in, out, row_of, weights);

  // Kahan's summation, since an item may have thousands of channels.
  real sum = 0;
  real lost = 0;
  int count = 0;
  EACH_CHANNEL(share) {
    const real value = weighted(share, channel);
    if (!isfinite(value)) continue;
    const real addend = value + lost;
    const real before = sum;
    sum += addend;
    lost = addend - (sum - before);
    ++count;
  }
  sums[get_local_id(0)] = sum;
  counts[get_local_id(0)] = count;
  barrier(CLK_LOCAL_MEM_FENCE);

  sum = 0;
  count = 0;
  for (int member = 0; member < TEAM; ++member) {
    sum += sums[member * FRAMES + share.lane];
    count += counts[member * FRAMES + share.lane];
  }
  subtract(share, sum / count, inverse_weights + shape.first);
}
