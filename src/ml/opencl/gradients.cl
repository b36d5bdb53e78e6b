// The primitives that undo a sliding window. The host sets GROUP, the work-items in a group, and
// CHANNELS and TAPS, the sums of one item of weight_gradient(). GROUP is at least 2 × TAPS.

#include "problem.cl"

// As firth::ml::OverlapAdd::Kind.
enum { EACH_TAP, ALL_TAPS, CHOSEN_TAP };

// The windows from x up to y are those that span a position.
INLINE int2 windows_over(WindowAxis axis, int position) {
  const int end = position + axis.pad_before;
  const int start = end - (axis.taps - 1) * axis.dilation;
  return (int2)(start <= 0 ? 0 : (start - 1) / axis.stride + 1,
                min(end / axis.stride + 1, axis.output));
}

// The tap of a window that lies on a position, or −1 if that is between two.
INLINE int tap_on(WindowAxis axis, int window, int position) {
  const int distance = position + axis.pad_before - window * axis.stride;
  return distance % axis.dilation == 0 ? distance / axis.dilation : -1;
}

// An item for each position, which collects what lies on it.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void overlap_add(
    int kind, uint positions, WindowAxis y, WindowAxis x, global const float* in,
    global const float* chosen, global float* out) {
  const uint item = get_global_id(0);
  if (item >= positions) return;
  const int column = item % (uint)x.input;
  const int row = item / (uint)x.input % (uint)y.input;
  const uint plane = item / (uint)x.input / (uint)y.input;
  const int2 downs = windows_over(y, row);
  const int2 alongs = windows_over(x, column);

  float sum = 0;
  for (int down = downs.x; down < downs.y; ++down) {
    const int tap_row = tap_on(y, down, row);
    for (int along = alongs.x; along < alongs.y && tap_row >= 0; ++along) {
      const int tap_column = tap_on(x, along, column);
      if (tap_column < 0) continue;
      const int tap = tap_row * x.taps + tap_column;
      const uint layer = kind == EACH_TAP ? plane * y.taps * x.taps + tap : plane;
      const uint offset = (layer * y.output + down) * x.output + along;
      if (kind != CHOSEN_TAP || chosen[offset] == tap) sum += in[offset];
    }
  }
  out[item] = sum;
}

// The gradient of a convolution's weights is a sum over all pixels of all images, and there are far
// more of those than weights. So the pixels are split among groups, each of which has CHANNELS ×
// TAPS of the weights. Neighbouring items take neighbouring pixels:
//
//     item 0: pixels 0, GROUP, …     → CHANNELS × TAPS sums ┐
//     item 1: pixels 1, GROUP + 1, … → CHANNELS × TAPS sums ┼ local memory → the split's sums
//     …                                                     ┘
//
// The groups of one split run together, so they find its values in the cache. The host adds up the
// splits. Channels and taps past the last repeat it, and their sums are dropped.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void weight_gradient(
    Problem problem, uint split_pixels, global const float* restrict in,
    global const float* restrict gradient, global float* restrict out) {
  local float shared[2 * TAPS][GROUP + 1];  // The odd width puts the rows in different banks.

  const uint across = (problem.depth + TAPS - 1) / TAPS;
  const uint down = (problem.rows + CHANNELS - 1) / CHANNELS;
  const uint group = get_group_id(0);
  const uint item = get_local_id(0);
  const uint first_tap = group % across * TAPS;
  const uint first_channel = group / across % down * CHANNELS;
  const uint layer = group / across / down % problem.layers;
  const uint split = group / across / down / problem.layers;
  const uint pixels = problem.y.output * problem.x.output;
  in += layer * problem.b_layer_stride;
  gradient += layer * problem.rows * pixels;

  int4 taps[TAPS];
  float sums[CHANNELS][TAPS];
#pragma unroll
  for (int k = 0; k < TAPS; ++k) {
    taps[k] = tap_of(&problem, min(first_tap + k, problem.depth - 1));
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) sums[c][k] = 0;
  }

  const uint end = min((split + 1) * split_pixels, problem.columns);
  for (uint column = split * split_pixels + item; column < end; column += GROUP) {
    const uint image = column / pixels;
    const uint pixel = column % pixels;
    const int x = (int)(pixel % (uint)problem.x.output) * problem.x.stride - problem.x.pad_before;
    const int y = (int)(pixel / (uint)problem.x.output) * problem.y.stride - problem.y.pad_before;
    const int corner =
        (int)(image * problem.layers * problem.b_layer_stride) + y * problem.x.input + x;
    const uint start = image * problem.layers * problem.rows * pixels + pixel;
    float values[TAPS];
#pragma unroll
    for (int k = 0; k < TAPS; ++k) {
      // As unsigned, a position before the input is past it too.
      const bool is_inside = (uint)(x + taps[k].x) < (uint)problem.x.input &&
                             (uint)(y + taps[k].y) < (uint)problem.y.input;
      values[k] = is_inside ? in[corner + taps[k].z] : 0;
    }
#pragma unroll
    for (int c = 0; c < CHANNELS; ++c) {
      const float factor = gradient[start + min(first_channel + c, problem.rows - 1) * pixels];
#pragma unroll
      for (int k = 0; k < TAPS; ++k) sums[c][k] += factor * values[k];
    }
  }

  // Each turn adds up two channels and moves the others up, as in product.cl.
  out += (split * problem.layers + layer) * problem.a_layer_stride;
#pragma unroll 1
  for (uint turn = 0; turn < CHANNELS; turn += 2) {
#pragma unroll
    for (int i = 0; i < 2 * TAPS; ++i) shared[i][item] = sums[i / TAPS][i % TAPS];
#pragma unroll
    for (int i = 2 * TAPS; i < CHANNELS * TAPS; ++i)
      sums[i / TAPS - 2][i % TAPS] = sums[i / TAPS][i % TAPS];
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint channel = first_channel + turn + item / TAPS;
    const uint tap = first_tap + item % TAPS;
    if (item < 2 * TAPS && channel < problem.rows && tap < problem.depth) {
      float total = 0;
      for (int i = 0; i < GROUP; ++i) total += shared[item][i];
      out[channel * problem.depth + tap] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
