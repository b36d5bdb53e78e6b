// Multiplies each frame of some rows by a matrix, which is held in tiles (tiles.hpp).
//
// A work-item computes one tile's HEIGHT rows for FRAMES frames, which the host sets. LANES
// neighbouring items have the same tile and neighbouring frames, so they read the same weights and
// neighbouring samples. The next items have the same frames and the next tile, whose columns are
// much the same and so are found in the cache:
//
//     item     0 … LANES−1                 LANES … 2·LANES−1    …
//     tile     t                           t + 1                …
//     frames   f + item + k·LANES, for k below FRAMES

#include "../../rows/real.cl"

// These two and the structs are as in matrix_operation.cpp. Offsets and strides count samples.
#define HEIGHT 8
#define LANES 32

typedef struct {
  long in_offset, in_stride;
  long sums_stride;
  long out_offset, out_stride, out_frame_stride;
  int frames, tiles;
} Pass;

typedef struct {
  int first, first_sum, end;
  int has_zeros;
} Tile;

// One item's frames of some rows.
typedef struct {
  global const real* first;
  long stride;
  int frames_left;  // From its first to the end of the rows.
} Source;

INLINE void add_columns(real totals[HEIGHT][FRAMES], Source source, int first, int end,
                        global const int* columns, global const real4* weights, bool skips_zeros) {
#if NVIDIA
#pragma unroll 2
#endif
  for (int place = first; place < end; ++place) {
    global const real* samples = source.first + columns[place] * source.stride;
    real values[FRAMES];
    EACH(k, FRAMES)
    values[k] = k * LANES < source.frames_left ? samples[k * LANES] : 0;
    const real4 low = weights[2 * place];
    const real4 high = weights[2 * place + 1];
    const real factors[HEIGHT] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    EACH(row, HEIGHT) {
      if (skips_zeros && factors[row] == 0) continue;
      EACH(k, FRAMES) totals[row][k] += factors[row] * values[k];
    }
  }
}

INLINE void compute_tile(real totals[HEIGHT][FRAMES], Tile tile, Source in, Source sums,
                         global const int* columns, global const real4* weights, bool skips_zeros) {
  // Adding to −0 changes no value, not even the sign of a zero.
  EACH(row, HEIGHT) EACH(k, FRAMES) totals[row][k] = REAL(-0.0);
  add_columns(totals, in, tile.first, tile.first_sum, columns, weights, skips_zeros);
  add_columns(totals, sums, tile.first_sum, tile.end, columns, weights, skips_zeros);
}

// The host gives interleaved results only if each tile has HEIGHT channels that lie side by side, a
// multiple of HEIGHT from the first.
INLINE void store_interleaved(real totals[HEIGHT][FRAMES], global real* results, long step,
                              int frames_left) {
  EACH(k, FRAMES) {
    if (k * LANES >= frames_left) continue;
    global real4* place = (global real4*)(results + k * step);
    place[0] = (real4)(totals[0][k], totals[1][k], totals[2][k], totals[3][k]);
    place[1] = (real4)(totals[4][k], totals[5][k], totals[6][k], totals[7][k]);
  }
}

kernel void multiply(Pass pass, global const Tile* tiles, global const int* rows,
                     global const int* columns, global const real4* weights, global const real* in,
                     global const real* sums, global real* out) {
  const uint team = (uint)get_global_id(0) / LANES;
  const int number = team % pass.tiles;
  const int frame = team / pass.tiles * LANES * FRAMES + (uint)get_global_id(0) % LANES;
  if (frame >= pass.frames) return;

  const Tile tile = tiles[number];
  const int left = pass.frames - frame;
  const Source inputs = {in + pass.in_offset + frame, pass.in_stride, left};
  const Source shared_sums = {sums + frame, pass.sums_stride, left};
  real totals[HEIGHT][FRAMES];
  compute_tile(totals, tile, inputs, shared_sums, columns, weights, false);

  // Zero times a NaN or an infinity is a NaN, which must not reach a row that has no use for it. A
  // column that is not finite shows in every row, so the first is enough to look at.
  real probe = 0;
  EACH(k, FRAMES) probe += totals[0][k];
  if (tile.has_zeros && !isfinite(probe)) {
    compute_tile(totals, tile, inputs, shared_sums, columns, weights, true);
  }

  rows += number * HEIGHT;
  out += pass.out_offset + frame * pass.out_frame_stride;
  const long step = LANES * pass.out_frame_stride;
  if (pass.out_frame_stride != 1 && (size_t)out % sizeof(real4) == 0) {
    store_interleaved(totals, out + rows[0], step, left);
    return;
  }
  EACH(row, HEIGHT) {
    if (rows[row] < 0) continue;
    global real* results = out + rows[row] * pass.out_stride;
    EACH(k, FRAMES) {
      if (k * LANES < left) results[k * step] = totals[row][k];
    }
  }
}
