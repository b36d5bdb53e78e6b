// A tiled matrix product of a (rows × depth) and b (depth × columns). With CONVOLUTION set to 1, a
// is the weights, and b is gathered from the input as it is needed. The host also sets the sizes
// that are described in tuning.hpp.
//
// A group computes TILE_ROWS × TILE_COLUMNS sums, going through the depth a slab at a time:
//
//     global memory  →  registers  →  local memory, side 0 or 1  →  each item's sums
//      slab n + 1        fetch()        stash()        slab n          accumulate()
//
// While one side is multiplied, the next slab is on its way to the other, so a slab costs one
// barrier and no wait for memory. An item holds ITEM_ROWS × ITEM_COLUMNS sums, as blocks of 4 × 4
// that are spread over the tile so that neighbouring items read neighbouring vectors.

#include "sums.cl"

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define GROUP (ITEMS_DOWN * ITEMS_ACROSS)
#define ITEM_FOURS (ITEM_COLUMNS / 4)

// A slab is fetched in fours: along the depth of a, and along the columns of b.
#define A_FOURS (SLAB / 4)
#define B_FOURS (TILE_COLUMNS / 4)
#define A_LOADS (TILE_ROWS * A_FOURS / GROUP)
#define B_LOADS (SLAB * B_FOURS / GROUP)

// a is stashed transposed. The spare vector in each line spreads those writes over the banks.
#define A_LINE (TILE_ROWS / 4 + 1)

// What one item fetches of every slab. Rows and columns past the edge repeat the last ones, and
// their sums are dropped.
typedef struct {
  uint a_rows[A_LOADS];  // The place of each row's first value.
  uint a_k;
  uint b_k;
  uint b_column;
  Patches patches;
} Share;

typedef struct {
  float4 a[A_LOADS];
  float4 b[B_LOADS];
} Fetched;

INLINE Share share_of(const Problem* problem, uint item, uint first_row, uint first_column) {
  Share share;
#pragma unroll
  for (int i = 0; i < A_LOADS; ++i) {
    const uint row = first_row + item / A_FOURS + i * (GROUP / A_FOURS);
    share.a_rows[i] = min(row, problem->rows - 1) * problem->depth;
  }
  share.a_k = item % A_FOURS * 4;
  share.b_k = item / B_FOURS;
  share.b_column = min(first_column + item % B_FOURS * 4, (problem->columns - 1) & ~3u);
#if CONVOLUTION
  share.patches = patches_of(problem, four_from(share.b_column, 1));
#endif
  return share;
}

// Past the depth, both sides are zeros. All items agree on whether loads are whole.
INLINE void fetch(const Problem* problem, global const float* a, global const float* b,
                  const Share* share, uint first_k, Fetched* fetched) {
  const bool is_full = first_k + SLAB <= problem->depth;
#pragma unroll
  for (int i = 0; i < A_LOADS; ++i) {
    const uint k = first_k + share->a_k;
    fetched->a[i] = load_four(a, as_int4(four_from(share->a_rows[i] + k, 1)), problem->depth - k,
                              is_full && problem->depth % 4 == 0);
  }
#pragma unroll
  for (int i = 0; i < B_LOADS; ++i) {
    const uint k = first_k + share->b_k + i * (GROUP / B_FOURS);
#if CONVOLUTION
    fetched->b[i] = 0;
    if (k < problem->depth)
      fetched->b[i] = load_tap(problem, b, share->patches, tap_of(problem, k));
#else
    fetched->b[i] = load_four(b, as_int4(four_from(k * problem->columns + share->b_column, 1)),
                              k < problem->depth ? problem->columns - share->b_column : 0,
                              is_full && problem->columns % 4 == 0);
#endif
  }
}

INLINE void stash(const Fetched* fetched, uint item, local float4* a_slab, local float4* b_slab) {
#pragma unroll
  for (int i = 0; i < A_LOADS; ++i) {
    local float* to = (local float*)(a_slab + item % A_FOURS * 4 * A_LINE) + item / A_FOURS +
                      i * (GROUP / A_FOURS);
    to[0] = fetched->a[i].x;
    to[4 * A_LINE] = fetched->a[i].y;
    to[8 * A_LINE] = fetched->a[i].z;
    to[12 * A_LINE] = fetched->a[i].w;
  }
#pragma unroll
  for (int i = 0; i < B_LOADS; ++i) b_slab[item + i * GROUP] = fetched->b[i];
}

// The slabs start at this item's first vectors.
INLINE void accumulate(local const float4* a_slab, local const float4* b_slab,
                       float4 sums[ITEM_ROWS][ITEM_FOURS]) {
#pragma unroll
  for (int k = 0; k < SLAB; ++k) {
    float4 b[ITEM_FOURS];
#pragma unroll
    for (int j = 0; j < ITEM_FOURS; ++j) b[j] = b_slab[k * B_FOURS + j * ITEMS_ACROSS];
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i += 4) {
      const float4 a = a_slab[k * A_LINE + i / 4 * ITEMS_DOWN];
#pragma unroll
      for (int j = 0; j < ITEM_FOURS; ++j) {
        sums[i][j] += a.x * b[j];
        sums[i + 1][j] += a.y * b[j];
        sums[i + 2][j] += a.z * b[j];
        sums[i + 3][j] += a.w * b[j];
      }
    }
  }
}

INLINE void deliver_four(const Problem* problem, Epilogue epilogue, float4 sums, uint row,
                         uint column) {
  const uint4 columns = four_from(column, 1);
#if CONVOLUTION
  const uint width = problem->y.output * problem->x.output;
  const uint4 channels = row;
  const uint4 places = row * width + pixel_places(problem, columns);
#else
  const uint width = problem->columns;
  const uint4 channels = columns;
  const uint4 places = row * width + columns;
#endif
  deliver(problem, epilogue, sums, channels, places, problem->columns - column, width % 4 == 0);
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void product(
    Problem problem, global const float* restrict a, global const float* restrict b,
    global const float* scale, global const float* bias, global const float* residual,
    global float* restrict out) {
  local float4 a_slabs[2][SLAB * A_LINE];
  local float4 b_slabs[2][SLAB * B_FOURS];

  const uint across = (problem.columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const uint down = (problem.rows + TILE_ROWS - 1) / TILE_ROWS;
  const uint group = get_group_id(0);
  const uint first_column = group % across * TILE_COLUMNS;
  const uint first_row = group / across % down * TILE_ROWS;
  const uint layer = group / across / down;
  a += layer * problem.a_layer_stride;
  b += layer * problem.b_layer_stride;

  // Each 32 items lie 4 down and 8 across, so that together they read each bank at most once.
  const uint item = get_local_id(0);
  const uint item_across = item % 8 + item / 32 % (ITEMS_ACROSS / 8) * 8;
  const uint item_down = item / 8 % 4 + item / 32 / (ITEMS_ACROSS / 8) * 4;

  float4 sums[ITEM_ROWS][ITEM_FOURS];
#pragma unroll
  for (int i = 0; i < ITEM_ROWS * ITEM_FOURS; ++i) sums[i / ITEM_FOURS][i % ITEM_FOURS] = 0;

  const Share share = share_of(&problem, item, first_row, first_column);
  Fetched fetched;
  fetch(&problem, a, b, &share, 0, &fetched);
  for (uint k = 0, side = 0; k < problem.depth; k += SLAB, side ^= 1) {
    stash(&fetched, item, a_slabs[side], b_slabs[side]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (k + SLAB < problem.depth) fetch(&problem, a, b, &share, k + SLAB, &fetched);
    accumulate(a_slabs[side] + item_down, b_slabs[side] + item_across, sums);
  }

  // Each turn delivers row 0 and moves the others up. So the sums stay in registers, which cannot
  // be indexed, and yet the epilogue is compiled only once.
  const Epilogue epilogue = {scale, bias, residual, out};
#pragma unroll 1
  for (uint turn = 0; turn < ITEM_ROWS; ++turn) {
    const uint row = first_row + (turn / 4 * ITEMS_DOWN + item_down) * 4 + turn % 4;
#pragma unroll
    for (int j = 0; j < ITEM_FOURS; ++j) {
      const uint column = first_column + (j * ITEMS_ACROSS + item_across) * 4;
      if (row < problem.rows && column < problem.columns) {
        deliver_four(&problem, epilogue, sums[0][j], layer * problem.rows + row, column);
      }
#pragma unroll
      for (int i = 1; i < ITEM_ROWS; ++i) sums[i - 1][j] = sums[i][j];
    }
  }
}
