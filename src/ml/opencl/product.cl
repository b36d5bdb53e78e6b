// A tiled matrix product of a (rows × depth) and b (depth × columns). With CONVOLUTION set to 1, a
// is the weights, and b is gathered from the input as it is needed. With ALIGNED set to 1, the rows
// of each matrix are multiples of four long. The host also sets the sizes that are described in
// tuning.hpp.
//
// A group computes TILE_ROWS × TILE_COLUMNS sums, going through the depth a slice at a time:
//
//     global memory  →  registers  →  local memory, buffer 0 or 1  →  each item's sums
//      slice n + 1        fetch()        store_slice()        slice n          accumulate()
//
// While one buffer is multiplied, the next slice is on its way to the other, so a slice costs one
// barrier and no wait for memory. An item holds ITEM_ROWS × ITEM_COLUMNS sums, as blocks of 4 × 4
// that are spread over the tile so that neighbouring items read neighbouring vectors.
//
// Where there are too few tiles to fill the device, the depth is split. Each split has its own
// groups and output, and add_splits() of reduce.cl adds them up.

#include "problem.cl"

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define GROUP (ITEMS_DOWN * ITEMS_ACROSS)
#define ITEM_FOURS (ITEM_COLUMNS / 4)

// Neighbouring items fetch neighbouring values or vectors of a row of a.
#if ALIGNED
typedef float4 ALoad;
#define A_WIDTH 4
#else
typedef float ALoad;
#define A_WIDTH 1
#endif
#define A_LOADS_IN_ROW (SLICE / A_WIDTH)
#define A_LOADS (TILE_ROWS * A_LOADS_IN_ROW / GROUP)

// Of a row of b, an item fetches four columns: as a vector, or else so far apart that neighbouring
// items fetch neighbours.
#define B_IN_VECTORS (ALIGNED && !CONVOLUTION)
#define B_FOURS (TILE_COLUMNS / 4)
#define B_LOADS (SLICE * B_FOURS / GROUP)

// a is stored transposed. The spare vector in each line spreads those writes over the banks.
#define A_LINE (TILE_ROWS / 4 + 1)

typedef struct {
  float4 a[SLICE * A_LINE];
  float4 b[SLICE * B_FOURS];
} Slice;

// Where one item fetches its values of every slice from. Rows and columns past the edge repeat the
// last ones, and their sums are dropped.
typedef struct {
  uint a_rows[A_LOADS];  // The offset of each row's first value.
  uint a_k;
  uint b_k;
  uint4 b_columns;
  Patches patches;
} Sources;

typedef struct {
  ALoad a[A_LOADS];
  float4 b[B_LOADS];
} Fetched;

INLINE Sources sources_of(const Problem* problem, uint item, uint first_row, uint first_column) {
  Sources sources;
#pragma unroll
  for (int i = 0; i < A_LOADS; ++i) {
    const uint row = first_row + item / A_LOADS_IN_ROW + i * (GROUP / A_LOADS_IN_ROW);
    sources.a_rows[i] = min(row, problem->rows - 1) * problem->depth;
  }
  sources.a_k = item % A_LOADS_IN_ROW * A_WIDTH;
  sources.b_k = item / B_FOURS;
#if B_IN_VECTORS
  sources.b_columns = min(first_column + item % B_FOURS * 4, problem->columns - 4);
#else
  sources.b_columns =
      min(four_from(first_column + item % B_FOURS, B_FOURS), (uint4)(problem->columns - 1));
#endif
#if CONVOLUTION
  sources.patches = patches_of(problem, sources.b_columns);
#endif
  return sources;
}

INLINE float4 load_b(const Problem* problem, global const float* b, const Sources* sources,
                     uint k) {
#if CONVOLUTION
  return load_tap(problem, b, sources->patches, tap_of(problem, k));
#else
  return load_four(b, as_int4(k * problem->columns + sources->b_columns), 4, B_IN_VECTORS);
#endif
}

// The first `count` steps of the slice at `first_k`, and zeros for the rest.
INLINE void fetch(const Problem* problem, global const float* a, global const float* b,
                  const Sources* sources, uint first_k, uint count, Fetched* fetched) {
#pragma unroll
  for (int i = 0; i < A_LOADS; ++i) {
    fetched->a[i] = 0;
    if (sources->a_k < count)
      fetched->a[i] = *(global const ALoad*)(a + (sources->a_rows[i] + sources->a_k + first_k));
  }
#pragma unroll
  for (int i = 0; i < B_LOADS; ++i) {
    const uint k = sources->b_k + i * (GROUP / B_FOURS);
    fetched->b[i] = 0;
    if (count == SLICE || k < count) fetched->b[i] = load_b(problem, b, sources, first_k + k);
  }
}

INLINE void scatter(float4 values, local float* to, uint step) {
  to[0] = values.x;
  to[step] = values.y;
  to[2 * step] = values.z;
  to[3 * step] = values.w;
}

INLINE void store_slice(const Fetched* fetched, uint item, local Slice* slice) {
  local float* a =
      (local float*)(slice->a + item % A_LOADS_IN_ROW * A_WIDTH * A_LINE) + item / A_LOADS_IN_ROW;
#pragma unroll
  for (int i = 0; i < A_LOADS; ++i) {
#if ALIGNED
    scatter(fetched->a[i], a + i * (GROUP / A_LOADS_IN_ROW), 4 * A_LINE);
#else
    a[i * (GROUP / A_LOADS_IN_ROW)] = fetched->a[i];
#endif
  }
#pragma unroll
  for (int i = 0; i < B_LOADS; ++i) {
#if B_IN_VECTORS
    slice->b[item + i * GROUP] = fetched->b[i];
#else
    local float4* line = slice->b + item / B_FOURS * B_FOURS + i * GROUP;
    scatter(fetched->b[i], (local float*)line + item % B_FOURS, B_FOURS);
#endif
  }
}

// `position` is the item's place in the tile: across in x, and down in y.
INLINE void accumulate(local const Slice* slice, uint2 position,
                       float4 sums[ITEM_ROWS][ITEM_FOURS]) {
#pragma unroll
  for (int k = 0; k < SLICE; ++k) {
    float4 b[ITEM_FOURS];
#pragma unroll
    for (int j = 0; j < ITEM_FOURS; ++j)
      b[j] = (slice->b + position.x)[k * B_FOURS + j * ITEMS_ACROSS];
#pragma unroll
    for (int i = 0; i < ITEM_ROWS; i += 4) {
      const float4 a = (slice->a + position.y)[k * A_LINE + i / 4 * ITEMS_DOWN];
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

// Each 32 items lie 4 down and 8 across, so that together they read each bank at most once. Each
// four of them are a square, since local memory may serve a vector to a pair of items at once.
INLINE uint2 position_of(uint item) {
  const uint block = item / 32;
  return (uint2)(item / 2 % 8 + block % (ITEMS_ACROSS / 8) * 8,
                 item % 2 + item / 16 % 2 * 2 + block / (ITEMS_ACROSS / 8) * 4);
}

INLINE void write_four(const Problem* problem, Epilogue epilogue, float4 sums, uint row,
                       uint column) {
  const uint4 columns = four_from(column, 1);
#if CONVOLUTION
  const uint width = problem->y.output * problem->x.output;
  const uint4 channels = row;
  const uint4 offsets = row * width + pixel_offsets(problem, columns);
#else
  const uint width = problem->columns;
  const uint4 channels = columns;
  const uint4 offsets = row * width + columns;
#endif
  write_result(problem->activation, epilogue, sums, channels, offsets, problem->columns - column,
               B_IN_VECTORS || width % 4 == 0);
}

// `split_depth` is a multiple of SLICE, and the splits' outputs are `split_stride` apart. a and b
// are not `restrict`: a compiler could then move their loads past the barrier, to where they are
// waited for.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void product(
    Problem problem, uint split_depth, uint split_stride, global const float* a,
    global const float* b, global const float* scale, global const float* bias,
    global const float* residual, global float* restrict out) {
  local Slice slices[2];

  const uint across = (problem.columns + TILE_COLUMNS - 1) / TILE_COLUMNS;
  const uint down = (problem.rows + TILE_ROWS - 1) / TILE_ROWS;
  const uint group = get_group_id(0);
  const uint first_column = group % across * TILE_COLUMNS;
  const uint first_row = group / across % down * TILE_ROWS;
  const uint layer = group / across / down % problem.layers;
  const uint split = group / across / down / problem.layers;
  const uint item = get_local_id(0);
  const uint2 position = position_of(item);
  const Sources sources = sources_of(&problem, item, first_row, first_column);
  a += layer * problem.a_layer_stride;
  b += layer * problem.b_layer_stride;

  float4 sums[ITEM_ROWS][ITEM_FOURS];
#pragma unroll
  for (int i = 0; i < ITEM_ROWS * ITEM_FOURS; ++i) sums[i / ITEM_FOURS][i % ITEM_FOURS] = 0;

  // Only the first slice may be short, so that the loop needs no test for the edge.
  uint k = split * split_depth;
  const uint end = min(k + split_depth, problem.depth);
  const uint first_count = (end - 1) % SLICE + 1;
  Fetched fetched;
  fetch(&problem, a, b, &sources, k, first_count, &fetched);
  k += first_count;
  for (uint current = 0; k < end + SLICE; k += SLICE, current ^= 1) {
    store_slice(&fetched, item, slices + current);
    if (k < end) fetch(&problem, a, b, &sources, k, SLICE, &fetched);
    barrier(CLK_LOCAL_MEM_FENCE);
    accumulate(slices + current, position, sums);
  }

  // Each turn writes row 0 and moves the others up. So the sums stay in registers, which cannot
  // be indexed, and yet the epilogue is compiled only once.
  const Epilogue epilogue = {scale, bias, residual, out + split * split_stride};
#pragma unroll 1
  for (uint turn = 0; turn < ITEM_ROWS; ++turn) {
    const uint row = first_row + (turn / 4 * ITEMS_DOWN + position.y) * 4 + turn % 4;
#pragma unroll
    for (int j = 0; j < ITEM_FOURS; ++j) {
      const uint column = first_column + (j * ITEMS_ACROSS + position.x) * 4;
      if (row < problem.rows && column < problem.columns) {
        write_four(&problem, epilogue, sums[0][j], layer * problem.rows + row, column);
      }
#pragma unroll
      for (int i = 1; i < ITEM_ROWS; ++i) sums[i - 1][j] = sums[i][j];
    }
  }
}
