// A convolution with few output channels in each group, such as a depthwise one, of which a tile of
// product.cl would be mostly empty. The host sets GROUP, the work-items in a group, and CHANNELS.
//
// An item computes CHANNELS channels of four pixels that are GROUP apart, so that neighbouring
// items read and write neighbours. The input comes through the cache. The weights, and where each
// tap lies, are staged in local memory, GROUP taps at a time.

#include "problem.cl"

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void thin_convolution(
    Problem problem, global const float* restrict weights, global const float* restrict in,
    global const float* scale, global const float* bias, global const float* residual,
    global float* restrict out) {
  local int4 taps[GROUP];
  local float staged[GROUP][CHANNELS] __attribute__((aligned(16)));

  const uint across = (problem.columns + 4 * GROUP - 1) / (4 * GROUP);
  const uint down = (problem.rows + CHANNELS - 1) / CHANNELS;
  const uint group = get_group_id(0);
  const uint item = get_local_id(0);
  const uint first_row = group % down * CHANNELS;
  const uint4 columns = four_from(group / down % across * 4 * GROUP + item, GROUP);
  const uint layer = group / down / across;
  weights += layer * problem.a_layer_stride;
  in += layer * problem.b_layer_stride;
  const Patches patches = patches_of(&problem, columns);

  float4 sums[CHANNELS];
#pragma unroll
  for (int i = 0; i < CHANNELS; ++i) sums[i] = 0;

  for (uint first_k = 0; first_k < problem.depth; first_k += GROUP) {
    const uint count = min(problem.depth - first_k, (uint)GROUP);
    if (item < count) {
      taps[item] = tap_of(&problem, first_k + item);
#pragma unroll
      for (int i = 0; i < CHANNELS; ++i) {
        staged[item][i] =
            weights[min(first_row + i, problem.rows - 1) * problem.depth + first_k + item];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
    for (uint k = 0; k < count; ++k) {
      const float4 values = load_tap(&problem, in, patches, taps[k]);
#pragma unroll
      for (int i = 0; i < CHANNELS; ++i) sums[i] += staged[k][i] * values;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // Each turn writes channel 0 and moves the others up, as in product.cl.
  const Epilogue epilogue = {scale, bias, residual, out};
  const uint4 offsets = pixel_offsets(&problem, columns);
  const int count = columns.x < problem.columns ? (problem.columns - columns.x - 1) / GROUP + 1 : 0;
#pragma unroll 1
  for (uint row = first_row; row < min(first_row + CHANNELS, problem.rows); ++row) {
    const uint channel = layer * problem.rows + row;
    write_result(problem.activation, epilogue, sums[0], channel,
                 offsets + channel * problem.y.output * problem.x.output, count, false);
#pragma unroll
    for (int i = 1; i < CHANNELS; ++i) sums[i - 1] = sums[i];
  }
}
