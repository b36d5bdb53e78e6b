// A thin convolution whose taps and outputs both lie side by side along wide rows, as those of a
// filter in time do. The host sets GROUP, the work-items in a group, and CHANNELS.
//
// A group computes CHANNELS channels of 4 × GROUP neighbours in one row. It stages the input that
// they reach, and the weights, STAGED_TAPS at a time. An item has four neighbours, and slides a
// window of eight values along the input, so that one load serves 16 products for each channel.

#include "problem.cl"

#define STAGED_TAPS 64
#define WIDTH (4 * GROUP)

typedef struct {
  float4 input[(WIDTH + STAGED_TAPS) / 4];
  float weights[STAGED_TAPS][CHANNELS];
} Stage;

// `row` is null if it lies in the padding. Position `x` of it comes first.
INLINE void stage_input(const Problem* problem, global const float* row, uint x,
                        local Stage* stage) {
  for (uint i = get_local_id(0); i < WIDTH + STAGED_TAPS; i += GROUP) {
    // As unsigned, a position before the input is past it too.
    ((local float*)stage->input)[i] = row && x + i < problem->x.input ? row[x + i] : 0;
  }
}

// Channels past the last repeat it, and their sums are dropped.
INLINE void stage_weights(const Problem* problem, global const float* weights, uint first_channel,
                          uint taps, local Stage* stage) {
  for (uint i = get_local_id(0); i < taps * CHANNELS; i += GROUP) {
    const uint channel = min(first_channel + i % CHANNELS, problem->rows - 1);
    stage->weights[i / CHANNELS][i % CHANNELS] = weights[channel * problem->depth + i / CHANNELS];
  }
}

INLINE void add_tap(local const float* weights, float4 values, float4 sums[CHANNELS]) {
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) sums[i] += weights[i] * values;
}

INLINE void accumulate(local const Stage* stage, uint taps, float4 sums[CHANNELS]) {
  local const float4* input = stage->input + get_local_id(0);
  float4 near = input[0];
#pragma unroll 2
  for (uint four = 0; four < taps / 4; ++four) {
    const float4 far = input[four + 1];
    add_tap(stage->weights[4 * four], near, sums);
    add_tap(stage->weights[4 * four + 1], (float4)(near.yzw, far.x), sums);
    add_tap(stage->weights[4 * four + 2], (float4)(near.zw, far.xy), sums);
    add_tap(stage->weights[4 * four + 3], (float4)(near.w, far.xyz), sums);
    near = far;
  }
  for (uint tap = taps & ~3u; tap < taps; ++tap)
    add_tap(stage->weights[tap], vload4(0, (local const float*)input + tap), sums);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void row_convolution(
    Problem problem, global const float* restrict weights, global const float* restrict in,
    global const float* scale, global const float* bias, global const float* residual,
    global float* restrict out) {
  local Stage stage;

  const uint down = (problem.rows + CHANNELS - 1) / CHANNELS;
  const uint across = (problem.x.output + WIDTH - 1) / WIDTH;
  const uint group = get_group_id(0);
  const uint first_channel = group % down * CHANNELS;
  const uint first_x = group / down % across * WIDTH;
  const uint y = group / down / across % problem.y.output;
  const uint plane = group / down / across / problem.y.output;  // One layer of one image.
  const uint layer = plane % problem.layers;
  weights += layer * problem.a_layer_stride;
  in += plane * problem.b_layer_stride;

  float4 sums[CHANNELS];
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) sums[i] = 0;

  for (uint k = 0, taps; k < problem.depth; k += taps) {
    const int4 tap = tap_of(&problem, k);
    const uint from_y = y * problem.y.stride + tap.y - problem.y.pad_before;
    const uint row = tap.z - tap.x + (from_y - tap.y) * problem.x.input;
    taps = min(problem.x.taps - tap.x, STAGED_TAPS);
    stage_input(&problem, from_y < problem.y.input ? in + row : 0,
                first_x + tap.x - problem.x.pad_before, &stage);
    stage_weights(&problem, weights + k, first_channel, taps, &stage);
    barrier(CLK_LOCAL_MEM_FENCE);
    accumulate(&stage, taps, sums);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // Each turn writes channel 0 and moves the others up, as in product.cl.
  const Epilogue epilogue = {scale, bias, residual, out};
  const uint x = first_x + 4 * get_local_id(0);
  if (x >= problem.x.output) return;
#pragma unroll 1
  for (uint each = first_channel; each < min(first_channel + CHANNELS, problem.rows); ++each) {
    const uint row = (plane * problem.rows + each) * problem.y.output + y;
    write_result(problem.activation, epilogue, sums[0], layer * problem.rows + each,
                 four_from(row * problem.x.output + x, 1), problem.x.output - x,
                 problem.x.output % 4 == 0);
#pragma unroll
    for (int i = 1; i < CHANNELS; ++i) sums[i - 1] = sums[i];
  }
}
