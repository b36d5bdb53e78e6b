// Takes the median or the mean of each frame off rows.
//
// A group has FRAMES consecutive frames, so that neighbouring items read neighbouring samples. Each
// frame has a team of TEAM items, which share out its channels:
//
//     item       0 … FRAMES−1       FRAMES … 2·FRAMES−1    …
//     channels   0, TEAM, …         1, TEAM+1, …           …
//
// The samples stay in global memory, where later passes find them cached, so any number of channels
// fits. An item writes only the samples that it alone reads, so it works in place. The host sets
// GROUP, the work-items in a group, to a power of two.

#include "../../rows/real.cl"

#define FRAMES (GROUP < 16 ? GROUP : 16)
#define TEAM (GROUP / FRAMES)

// KernelFrames in common_reference.cpp is the host's side of this. Offsets and strides count
// samples.
typedef struct {
  long offset, stride;
  int first, channels;  // These entries of the tables make up the reference.
  int frames;
  int unused;
} Shape;

// One item's part of one frame.
typedef struct {
  global real* samples;  // Row 0.
  long stride;
  global const int* row_of;  // For each channel of the reference.
  global const real* weights;
  int first;  // Its first channel, and its place in the team.
  int end;    // 0 for a frame past the last.
  int frame;
  int lane;  // The frame's place in the group.
} Share;

#define EACH_CHANNEL(share) for (int channel = share.first; channel < share.end; channel += TEAM)

INLINE Share share_of(Shape shape, global real* rows, global const int* row_of,
                      global const real* weights) {
  Share share;
  share.lane = get_local_id(0) % FRAMES;
  share.frame = get_group_id(0) * FRAMES + share.lane;
  share.samples = rows + shape.offset + min(share.frame, shape.frames - 1);
  share.stride = shape.stride;
  share.row_of = row_of + shape.first;
  share.weights = weights + shape.first;
  share.first = get_local_id(0) / FRAMES;
  share.end = share.frame < shape.frames ? shape.channels : 0;
  return share;
}

INLINE real weighted(Share share, int channel) {
  return share.samples[share.row_of[channel] * share.stride] * share.weights[channel];
}

INLINE void subtract(Share share, real reference, global const real* inverse_weights) {
  // A frame with no finite value has no reference, and stays as it is.
  if (!isfinite(reference)) reference = 0;
  EACH_CHANNEL(share) {
    share.samples[share.row_of[channel] * share.stride] -= reference * inverse_weights[channel];
  }
}

// A key is an unsigned integer that sorts as its value does.
#if FLOAT64
typedef ulong key;
#define KEY_BITS 64
#define as_key as_ulong
#define as_real as_double
#else
typedef uint key;
#define KEY_BITS 32
#define as_key as_uint
#define as_real as_float
#endif
#define KEY_SIGN ((key)1 << (KEY_BITS - 1))

INLINE key key_of(real value) {
  const key bits = as_key(value);
  return bits & KEY_SIGN ? ~bits : bits | KEY_SIGN;
}

INLINE real value_of(key code) {
  return as_real(code & KEY_SIGN ? code ^ KEY_SIGN : ~code);
}

// The lower median's key is found a digit at a time, from the top, by counting the next digit of
// the keys that agree with it so far. More bits would save passes, but every item reads all the
// bins.
#define DIGIT_BITS 4
#define BINS (1 << DIGIT_BITS)

typedef struct {
  key found;  // The digits so far.
  key mask;   // Their bits.
  int count;  // Of the frame's finite values.
  int below;  // Values less than any that agree.
  int equal;  // Values that agree.
} Search;

INLINE void count_digits(Share share, Search search, int shift, local int* bins) {
  EACH_CHANNEL(share) {
    const real value = weighted(share, channel);
    const key code = key_of(value);
    if (isfinite(value) && (code & search.mask) == search.found) {
      atomic_inc(&bins[(int)(code >> shift & (BINS - 1)) * FRAMES + share.lane]);
    }
  }
}

INLINE Search choose_digit(Share share, Search search, int shift, local const int* bins) {
  if (search.mask == 0) {
    for (int bin = 0; bin < BINS; ++bin) search.count += bins[bin * FRAMES + share.lane];
  }
  const int rank = (search.count - 1) / 2;
  int digit = 0;
  for (; digit < BINS - 1; ++digit) {
    const int values = bins[digit * FRAMES + share.lane];
    if (search.below + values > rank) break;
    search.below += values;
  }
  search.equal = bins[digit * FRAMES + share.lane];
  search.found |= (key)digit << shift;
  search.mask |= (key)(BINS - 1) << shift;
  return search;
}

// The least of the item's values whose key is above `bound`.
INLINE real least_above(Share share, key bound) {
  real least = INFINITY;
  EACH_CHANNEL(share) {
    const real value = weighted(share, channel);
    if (isfinite(value) && key_of(value) > bound) least = min(least, value);
  }
  return least;
}

#define ONE_GROUP __attribute__((reqd_work_group_size(GROUP, 1, 1)))

kernel ONE_GROUP void subtract_median(Shape shape, global real* rows, global const int* row_of,
                                      global const real* weights,
                                      global const real* inverse_weights) {
  local int bins[BINS * FRAMES];
  local real candidates[GROUP];
  const Share share = share_of(shape, rows, row_of, weights);

  Search search = {0, 0, 0, 0, 0};
  for (int shift = KEY_BITS - DIGIT_BITS; shift >= 0; shift -= DIGIT_BITS) {
    for (int i = get_local_id(0); i < BINS * FRAMES; i += GROUP) bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    count_digits(share, search, shift, bins);
    barrier(CLK_LOCAL_MEM_FENCE);
    search = choose_digit(share, search, shift, bins);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // The upper median is the lower one again, or else the next value up.
  const real lower = value_of(search.found);
  const bool same = search.below + search.equal > search.count / 2;
  candidates[get_local_id(0)] = same ? lower : least_above(share, search.found);
  barrier(CLK_LOCAL_MEM_FENCE);
  real upper = INFINITY;
  for (int member = 0; member < TEAM; ++member) {
    upper = fmin(upper, candidates[member * FRAMES + share.lane]);
  }
  subtract(share, lower * REAL(0.5) + upper * REAL(0.5), inverse_weights + shape.first);
}

kernel ONE_GROUP void subtract_mean(Shape shape, global real* rows, global const int* row_of,
                                    global const real* weights,
                                    global const real* inverse_weights) {
  local real sums[GROUP];
  local int counts[GROUP];
  const Share share = share_of(shape, rows, row_of, weights);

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
