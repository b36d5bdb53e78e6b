// Polyphase resampling of many channels, in any layout.
//
// A group makes GROUP_OUTPUTS outputs of SIDE channels, whose frames pass through a square patch of
// local memory. A team of LANES items has OUTPUTS consecutive outputs, and each item two channels,
// so that every sample and every tap that is loaded serves several sums. The team goes over all the
// frames that any of its outputs reaches, with a band of their taps that has zeros elsewhere. Tap k
// of row r is at r · length + k.

#include "resample_tile.cl"

// The first two agree with items_per_patch_channel and outputs_per_patch in resampler.cpp. GROUP is
// 64 or 128.
#define SIDE (GROUP / 2)
#define GROUP_OUTPUTS 32
#define LANES (SIDE / 2)
#define OUTPUTS 8
#define CELLS (SIDE * SIDE / GROUP)

// The cells of the patch that an item moves, each a fixed step from the last.
typedef struct {
  int cell, cell_step;
  long index, step;  // In memory, from the patch's corner.
  int count;
} Moves;

// For a patch with so many channels and frames. Neighbouring items take neighbouring samples.
INLINE Moves moves_for(long channel_stride, long frame_stride, int channels, int frames) {
  const int along = get_local_id(0) % SIDE;
  const int across = get_local_id(0) / SIDE;
  const bool is_in_rows = frame_stride == 1;
  const int channel = is_in_rows ? across : along;
  const int frame = is_in_rows ? along : across;
  const int left = is_in_rows ? channels - channel : frames - frame;
  const Moves moves = {channel * (SIDE + 1) + frame, GROUP / SIDE * (is_in_rows ? SIDE + 1 : 1),
                       channel * channel_stride + frame * frame_stride,
                       GROUP / SIDE * (is_in_rows ? channel_stride : frame_stride),
                       channel < channels && frame < frames ? (left - 1) / (GROUP / SIDE) + 1 : 0};
  return moves;
}

// Zero times a sample that is not finite would spread it too far, so such a sum is made again.
INLINE real exact_sum(Tile tile, global const real* taps, global const real* in) {
  real sum = 0;
  for (int k = 0; k < tile.length; ++k) sum += taps[k] * in[k * tile.in_frame_stride];
  return sum;
}

// Fills a team's band: for each frame of the patch, the tap of each output. This item has the
// output with `taps`, and the first frame is its tap number `first`.
INLINE void fill_band(local real* band, int lane, global const real* taps, int first, int length) {
  EACH(i, SIDE * OUTPUTS / LANES) {
    const int k = first + (i * LANES + lane) / OUTPUTS;
    band[i * LANES + lane] = (uint)k < (uint)length ? taps[k] : 0;
  }
}

INLINE void add_frames(real sums[2][OUTPUTS], local const real* cells, local const real4* band,
                       int frames) {
#pragma unroll 8
  for (int k = 0; k < frames; ++k) {
    const real4 low = band[2 * k];
    const real4 high = band[2 * k + 1];
    const real taps[OUTPUTS] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    EACH(set, 2) EACH(i, OUTPUTS) sums[set][i] += taps[i] * cells[set * LANES * (SIDE + 1) + k];
  }
}

// With FIXED_GROUP, NVIDIA's compiler would ignore the host's limit on registers.
kernel void resample(Tile tile, global const real* restrict taps, global const real* restrict in,
                     global real* restrict out) {
  local real patch[SIDE * (SIDE + 1)];
  local real4 bands[GROUP / LANES][2 * SIDE];
  local int starts[GROUP_OUTPUTS];  // For each output, its oldest frame,
  local int rows[GROUP_OUTPUTS];    // and where its taps are.
  const uint across = (tile.channels + SIDE - 1) / SIDE;
  const uint along = (tile.outputs + GROUP_OUTPUTS - 1) / GROUP_OUTPUTS;
  const uint group = get_group_id(0);
  const int item = get_local_id(0);
  const int channel = (tile.in_frame_stride == 1 ? group / along : group % across) * SIDE;
  const int output = (tile.in_frame_stride == 1 ? group % along : group / across) * GROUP_OUTPUTS;
  const int channels = tile.channels - channel;
  const int outputs = min(tile.outputs - output, GROUP_OUTPUTS);
  in += tile.in_offset + channel * tile.in_channel_stride;
  out += tile.out_offset + channel * tile.out_channel_stride + output * tile.out_frame_stride;
  if (item < GROUP_OUTPUTS) {
    const int number = output + min(item, outputs - 1);
    starts[item] = frame_of(tile, number);
    rows[item] = (tile.first_row + number) % tile.up * tile.length;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int lane = item % LANES;
  const int own = item / LANES * OUTPUTS;
  const int end = starts[GROUP_OUTPUTS - 1] + tile.length;
  local real4* band = bands[item / LANES];
  real sums[2][OUTPUTS];
  EACH(i, OUTPUTS) sums[0][i] = sums[1][i] = 0;
  for (int corner = starts[0]; corner < end; corner += SIDE) {
    const Moves moves =
        moves_for(tile.in_channel_stride, tile.in_frame_stride, channels, end - corner);
    global const real* from = in + corner * tile.in_frame_stride + moves.index;
    real samples[CELLS];
    EACH(i, CELLS) {
      samples[i] = i < moves.count ? *from : 0;
      from += moves.step;
    }
    fill_band((local real*)band, lane, taps + rows[own + lane % OUTPUTS],
              corner - starts[own + lane % OUTPUTS], tile.length);
    EACH(i, CELLS) patch[moves.cell + i * moves.cell_step] = samples[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    const int first = max(starts[own] - corner, 0);
    const int frames = min(starts[own + OUTPUTS - 1] + tile.length - corner, SIDE) - first;
    add_frames(sums, patch + lane * (SIDE + 1) + first, band + 2 * first, frames);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  EACH(set, 2) {
    const int own_channel = lane + set * LANES;
    local real* results = patch + own_channel * (SIDE + 1);
    real all = 0;
    EACH(i, OUTPUTS) all += results[own + i] = sums[set][i];
    if (isfinite(all) || own_channel >= channels) continue;
#pragma unroll 1
    for (int i = own; i < own + OUTPUTS; ++i) {
      results[i] =
          exact_sum(tile, taps + rows[i],
                    in + own_channel * tile.in_channel_stride + starts[i] * tile.in_frame_stride);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const Moves moves = moves_for(tile.out_channel_stride, tile.out_frame_stride, channels, outputs);
  out += moves.index;
  EACH(i, CELLS) {
    if (i < moves.count) *out = patch[moves.cell + i * moves.cell_step];
    out += moves.step;
  }
}
