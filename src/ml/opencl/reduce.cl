// Reductions, normalisations and pooling. The host sets GROUP, the work-items in a group, and
// SERIAL_SUM, the longest running sum, which bounds the rounding error.
//
// `items_each` work-items of a group share one result. That number is a power of two, and `index`
// counts those items.

#include "problem.cl"

// As firth::Reduction, firth::ml::Normalization::Kind and firth::ml::Pooling::Kind.
enum { SUM, MEAN, LEAST, GREATEST };
enum { STANDARDIZE, MOMENTS, SOFTMAX, LOG_SOFTMAX };
enum { POOL_MAX, POOL_MEAN, POOL_MEAN_WITH_PADDING, POOL_TAP_OF_MAX };

INLINE float identity_of(int reduction) {
  if (reduction == LEAST) return INFINITY;
  return reduction == GREATEST ? -INFINITY : 0;
}

INLINE float reduced(int reduction, float a, float b) {
  if (reduction == LEAST) return b < a || isnan(b) ? b : a;
  if (reduction == GREATEST) return b > a || isnan(b) ? b : a;
  return a + b;
}

// Every item of the group calls this, and gets the result that it shares. The items that share one
// are `spacing` apart.
INLINE float reduce_across(int reduction, float value, uint index, uint items_each, uint spacing,
                           local float* values) {
  const uint item = get_local_id(0);
  values[item] = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint active = items_each / 2; active > 0; active /= 2) {
    if (index < active)
      values[item] = reduced(reduction, values[item], values[item + active * spacing]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  const float result = values[item - index * spacing];
  barrier(CLK_LOCAL_MEM_FENCE);
  return result;
}

// From outer × length × inner to outer × parts × inner, which is `outputs`. A part is SERIAL_SUM
// values for each of the items that share it. The host repeats this until there is one part.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void reduce(
    int reduction, uint outputs, uint length, uint inner, uint items_each, float divisor,
    global const float* in, global const float* factors, global float* out) {
  local float values[GROUP];

  // Neighbouring items read neighbours: along the length if that is the last axis, else across it.
  const uint item = get_local_id(0);
  const uint results = GROUP / items_each;
  const uint index = inner == 1 ? item % items_each : item / results;
  const uint output = get_group_id(0) * results + (inner == 1 ? item / items_each : item % results);
  const uint parts = (length + items_each * SERIAL_SUM - 1) / (items_each * SERIAL_SUM);
  const uint first = output / inner % parts * items_each * SERIAL_SUM;
  const uint end = output < outputs ? min(first + items_each * SERIAL_SUM, length) : 0;
  const uint start = output / inner / parts * length * inner + output % inner;

  float value = identity_of(reduction);
  if (factors) {
    for (uint i = first + index; i < end; i += items_each)
      value += in[start + i] * factors[start + i];
  } else {
    for (uint i = first + index; i < end; i += items_each)
      value = reduced(reduction, value, in[start + i * inner]);
  }
  value = reduce_across(reduction, value, index, items_each, inner == 1 ? 1 : results, values);
  if (index == 0 && output < outputs) out[output] = value / divisor;
}

// A sum that carries its own rounding error along, after Kahan. Once it is not finite, it has none.
INLINE float2 compensated(float2 sum, float value) {
  const float corrected = value - sum.y;
  const float total = sum.x + corrected;
  return (float2)(total, isfinite(total) ? total - sum.x - corrected : 0);
}

// `items_each` items take a row. They find its centre, then its spread about that, and then write.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void normalize_rows(
    int kind, uint rows, uint length, uint items_each, float epsilon, global const float* in,
    global float* out) {
  local float values[GROUP];

  const uint index = (uint)get_local_id(0) % items_each;
  const uint row = get_global_id(0) / items_each;
  const uint first = row < rows ? row * length + index : 0;
  const uint end = row < rows ? (row + 1) * length : 0;
  const bool is_soft = kind >= SOFTMAX;

  float greatest = -INFINITY;
  float2 sum = 0;
  for (uint i = first; i < end; i += items_each) {
    greatest = reduced(GREATEST, greatest, in[i]);
    sum = compensated(sum, in[i]);
  }
  float centre = reduce_across(is_soft ? GREATEST : SUM, is_soft ? greatest : sum.x, index,
                               items_each, 1, values);
  if (!is_soft) centre /= length;

  // The greatest values each give 1, and are counted apart: beside them, a small rest would be
  // lost.
  sum = 0;
  float ones = 0;
  for (uint i = first; i < end; i += items_each) {
    const float x = in[i] - centre;
    ones += is_soft && x == 0;
    if (x != 0) sum = compensated(sum, is_soft ? exp(x) : x * x);
  }
  const float rest = reduce_across(SUM, sum.x, index, items_each, 1, values);
  ones = reduce_across(SUM, ones, index, items_each, 1, values);

  if (kind == MOMENTS) {
    if (index == 0 && row < rows) vstore2((float2)(centre, rest / length), row, out);
    return;
  }
  const float divisor = is_soft ? ones + rest : sqrt(rest / length + epsilon);
  const float logarithm = log1p(ones - 1 + rest);
  for (uint i = first; i < end; i += items_each) {
    const float x = in[i] - centre;
    out[i] = kind == LOG_SOFTMAX ? x - logarithm : (is_soft ? exp(x) : x) / divisor;
  }
}

// How many taps of a window that starts at `start` lie before `end`.
INLINE int taps_before(WindowAxis window, int start, int end) {
  return end <= start ? 0 : min(window.taps, (end - start - 1) / window.dilation + 1);
}

// An item for each output. `y_end` and `x_end` are where the padding ends.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void pool(int kind, uint outputs,
                                                                    WindowAxis y, WindowAxis x,
                                                                    int y_end, int x_end,
                                                                    global const float* in,
                                                                    global float* out) {
  const uint output = get_global_id(0);
  if (output >= outputs) return;
  const uint row = output / (uint)x.output;
  const int left = (int)(output % (uint)x.output) * x.stride - x.pad_before;
  const int top = (int)(row % (uint)y.output) * y.stride - y.pad_before;
  in += row / (uint)y.output * y.input * x.input;
  const int2 downs = (int2)(taps_before(y, top, 0), taps_before(y, top, y.input));
  const int2 alongs = (int2)(taps_before(x, left, 0), taps_before(x, left, x.input));

  float greatest = -INFINITY;
  int best_tap = downs.x < downs.y && alongs.x < alongs.y ? downs.x * x.taps + alongs.x : 0;
  float2 sum = 0;
  for (int down = downs.x; down < downs.y; ++down) {
    for (int along = alongs.x; along < alongs.y; ++along) {
      const float value = in[(top + down * y.dilation) * x.input + left + along * x.dilation];
      if (!(value <= greatest || isnan(greatest))) best_tap = down * x.taps + along;
      greatest = reduced(GREATEST, greatest, value);
      sum = compensated(sum, value);
    }
  }
  const int count = kind == POOL_MEAN ? (downs.y - downs.x) * (alongs.y - alongs.x)
                                      : taps_before(y, top, y_end) * taps_before(x, left, x_end);
  out[output] = kind == POOL_MAX ? greatest : kind == POOL_TAP_OF_MAX ? best_tap : sum.x / count;
}

// Ends a product or convolution that product.cl has done in splits, whose sums are `split_stride`
// apart. The result is `outputs` values: some × `channels` × `inner`. An item takes four.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void add_splits(
    Activation activation, uint outputs, uint channels, uint inner, uint splits, uint split_stride,
    global const float* restrict in, global const float* scale, global const float* bias,
    global const float* residual, global float* restrict out) {
  const uint first = 4 * get_global_id(0);
  if (first >= outputs) return;
  const uint4 offsets = four_from(first, 1);
  const int count = outputs - first;
  float4 sums = 0;
#pragma unroll 4
  for (uint split = 0; split < splits; ++split)
    sums += load_four(in + split * split_stride, as_int4(offsets), count, count >= 4);
  const Epilogue epilogue = {scale, bias, residual, out};
  write_result(activation, epilogue, sums, offsets / inner % channels, offsets, count, count >= 4);
}
