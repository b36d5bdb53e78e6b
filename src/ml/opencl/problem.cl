// What the kernels for products and convolutions share.
//
// Both compute layers of rows × columns sums. For a convolution, a layer is a group of channels, a
// row is an output channel, a column is one output pixel of one image, and the depth runs over the
// taps of each input channel.

#include "values.cl"

// As firth::ml::WindowAxis.
typedef struct {
  int input;
  int output;
  int taps;
  int stride;
  int dilation;
  int pad_before;
} WindowAxis;

typedef struct {
  uint rows;
  uint depth;
  uint columns;
  uint a_layer_stride;
  uint b_layer_stride;
  uint layers;
  WindowAxis y;  // These two are a convolution's.
  WindowAxis x;
  Activation activation;
} Problem;

// The corners of the patches of input that four columns of a convolution see. They may lie in the
// padding.
typedef struct {
  int4 offset;
  int4 y;
  int4 x;
} Patches;

INLINE Patches patches_of(const Problem* problem, uint4 columns) {
  columns = min(columns, (uint4)(problem->columns - 1));
  const uint4 rows = columns / (uint)problem->x.output;
  const uint4 images = rows / (uint)problem->y.output;
  Patches patches;
  patches.x =
      as_int4(columns % (uint)problem->x.output) * problem->x.stride - problem->x.pad_before;
  patches.y = as_int4(rows % (uint)problem->y.output) * problem->y.stride - problem->y.pad_before;
  patches.offset = as_int4(images * problem->layers * problem->b_layer_stride) +
                   patches.y * problem->x.input + patches.x;
  return patches;
}

// How far step `k` of the depth is from a patch's corner: in x, in y, and as an offset in z.
INLINE int4 tap_of(const Problem* problem, uint k) {
  const uint row = k / (uint)problem->x.taps;
  const int x = k % (uint)problem->x.taps * problem->x.dilation;
  const int y = row % (uint)problem->y.taps * problem->y.dilation;
  const int channel = row / (uint)problem->y.taps;
  return (int4)(x, y, (channel * problem->y.input + y) * problem->x.input + x, 0);
}

INLINE float4 load_tap(const Problem* problem, global const float* in, Patches patches, int4 tap) {
  // As unsigned, a position before the input is past it too.
  const int4 inside = (as_uint4(patches.x + tap.x) < (uint)problem->x.input) &
                      (as_uint4(patches.y + tap.y) < (uint)problem->y.input);
  const int4 offsets = patches.offset + tap.z;
  return (float4)(inside.x ? in[offsets.x] : 0, inside.y ? in[offsets.y] : 0,
                  inside.z ? in[offsets.z] : 0, inside.w ? in[offsets.w] : 0);
}

// Where four columns of a convolution's first channel go.
INLINE uint4 pixel_offsets(const Problem* problem, uint4 columns) {
  const uint pixels = problem->y.output * problem->x.output;
  return columns / pixels * (problem->layers * problem->rows * pixels) + columns % pixels;
}

// The operands that follow the sums. Any but the output may be null.
typedef struct {
  global const float* scale;
  global const float* bias;
  global const float* residual;
  global float* out;
} Epilogue;

// `count` and `whole` are as for load_four().
INLINE void write_result(Activation activation, Epilogue epilogue, float4 sums, uint4 channels,
                         uint4 offsets, int count, bool whole) {
  if (epilogue.scale) sums *= load_four(epilogue.scale, as_int4(channels), count, false);
  if (epilogue.bias) sums += load_four(epilogue.bias, as_int4(channels), count, false);
  if (epilogue.residual) sums += load_four(epilogue.residual, as_int4(offsets), count, whole);
  store_four(activated(activation, sums), epilogue.out, as_int4(offsets), count, whole);
}
