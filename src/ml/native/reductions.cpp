// Reductions, normalisations and pooling.
#include <algorithm>
#include <cmath>
#include <limits>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {
namespace {

Combination combination_for(Reduction reduction) {
  if (reduction == Reduction::min) return Combination::minimum;
  return reduction == Reduction::max ? Combination::maximum : Combination::add;
}

// Combines `rows` slices, which are `stride` apart.
void reduce_rows(const Kernels& kernels, Combination combination, const float* in,
                 std::size_t stride, std::size_t rows, float* out, std::size_t count) {
  if (rows == 1) std::copy_n(in, count, out);
  for (std::size_t row = 1; row < rows; ++row) {
    kernels.combine(combination, {MapInput{row == 1 ? in : out}, MapInput{in + (row * stride)}},
                    out, count);
  }
}

// Short sums in float32 are added up in float64.
void sum_rows(const Kernels& kernels, const AxisSplit& shape, const float* in, double divisor,
              float* out, std::size_t count) {
  constexpr std::size_t rows_at_once = 16;
  std::array<double, slice_length> totals;
  std::fill_n(totals.begin(), count, 0.0);
  for (std::size_t row = 0; row < shape.length; row += rows_at_once) {
    reduce_rows(kernels, Combination::add, in + (row * shape.inner), shape.inner,
                std::min(rows_at_once, shape.length - row), out, count);
    for (std::size_t i = 0; i < count; ++i) totals[i] += out[i];
  }
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<float>(totals[i] / divisor);
}

void combine_with(const Kernels& kernels, Combination combination, const float* in, double value,
                  float* out, std::size_t count) {
  const auto single = static_cast<float>(value);
  kernels.combine(combination, {MapInput{in}, MapInput{&single, false}}, out, count);
}

void standardize(const Kernels& kernels, const float* in, float* out, std::size_t count,
                 float epsilon, float* scratch) {
  const auto length = static_cast<double>(count);
  const double mean = kernels.reduce(Reduction::sum, in, count) / length;
  combine_with(kernels, Combination::subtract, in, mean, out, count);
  kernels.combine(Combination::multiply, {MapInput{out}, MapInput{out}}, scratch, count);
  const double variance = kernels.reduce(Reduction::sum, scratch, count) / length;
  combine_with(kernels, Combination::multiply, out, 1 / std::sqrt(variance + epsilon), out, count);
}

void softmax_row(const Kernels& kernels, Normalization::Kind kind, const float* in, float* out,
                 std::size_t count, float* scratch) {
  combine_with(kernels, Combination::subtract, in, kernels.reduce(Reduction::max, in, count), out,
               count);
  kernels.activate({Activation::Kind::exp}, out, scratch, count);
  const double total = kernels.reduce(Reduction::sum, scratch, count);
  if (kind == Normalization::Kind::softmax) {
    combine_with(kernels, Combination::divide, scratch, total, out, count);
  } else {
    combine_with(kernels, Combination::subtract, out, std::log(total), out, count);
  }
}

// The taps of one output that lie on the input, and not in the padding.
struct Window {
  std::size_t first = 0;  // The position of the first.
  std::size_t taps = 0;
  std::size_t counted = 0;  // The taps that a mean divides by.
};

std::vector<Window> windows_of(const WindowAxis& window, Pooling::Kind kind) {
  std::vector<Window> windows(window.output);
  for (std::size_t output = 0; output < window.output; ++output) {
    const std::size_t start = output * window.stride;
    const auto taps_before = [&](std::size_t end) {
      return end <= start ? 0 : std::min(window.taps, divide_up(end - start, window.dilation));
    };
    const std::size_t skipped = taps_before(window.pad_before);
    const std::size_t taps = taps_before(window.pad_before + window.input) - skipped;
    windows[output] = {taps == 0 ? 0 : start + (skipped * window.dilation) - window.pad_before,
                       taps, kind == Pooling::Kind::mean ? taps : taps_before(window.padded())};
  }
  return windows;
}

float greatest_of(const float* values, std::size_t count, std::size_t stride) {
  float greatest = -std::numeric_limits<float>::infinity();
  bool has_nan = false;
  for (std::size_t i = 0; i < count; ++i) {
    greatest = std::max(greatest, values[i * stride]);
    has_nan |= std::isnan(values[i * stride]);
  }
  return has_nan ? std::numeric_limits<float>::quiet_NaN() : greatest;
}

float mean_of(const float* values, std::size_t count, std::size_t stride, std::size_t divisor) {
  double total = 0;
  for (std::size_t i = 0; i < count; ++i) total += values[i * stride];
  return static_cast<float>(total) / static_cast<float>(divisor);
}

}  // namespace

void perform(CpuContext& context, const Reduce& reduce, const Inputs& in, float* out) {
  const AxisSplit& shape = reduce.shape;
  const Combination combination = combination_for(reduce.reduction);
  const double divisor =
      reduce.reduction == Reduction::mean ? static_cast<double>(shape.length) : 1;
  const std::size_t slices = divide_up(shape.inner, slice_length);
  const auto work = [&](std::size_t item, float* /*scratch*/) {
    const std::size_t first = item % slices * slice_length;
    const std::size_t count = std::min(slice_length, shape.inner - first);
    const float* const from = in[0] + (item / slices * shape.length * shape.inner) + first;
    float* const to = out + (item / slices * shape.inner) + first;
    if (shape.inner == 1) {
      *to = static_cast<float>(context.kernels.reduce(reduce.reduction, from, shape.length) /
                               divisor);
    } else if (combination == Combination::add) {
      sum_rows(context.kernels, shape, from, divisor, to, count);
    } else {
      reduce_rows(context.kernels, combination, from, shape.inner, shape.length, to, count);
    }
  };
  context.for_each(shape.outer * slices, shape.outer * shape.length * shape.inner, 0, work);
}

void perform(CpuContext& context, const Normalization& normalization, const Inputs& in,
             float* out) {
  const std::size_t length = normalization.length;
  const auto work = [&](std::size_t row, float* scratch) {
    const float* const from = in[0] + (row * length);
    float* const to = out + (row * length);
    if (normalization.kind == Normalization::Kind::standardize) {
      standardize(context.kernels, from, to, length, normalization.epsilon, scratch);
    } else {
      softmax_row(context.kernels, normalization.kind, from, to, length, scratch);
    }
  };
  context.for_each(normalization.rows, 4 * normalization.rows * length, length, work);
}

// A window's rows are combined whole, in vectors, and then its columns.
void perform(CpuContext& context, const Pooling& pooling, const Inputs& in, float* out) {
  const WindowAxis& y = pooling.y;
  const WindowAxis& x = pooling.x;
  const std::vector<Window> downs = windows_of(y, pooling.kind);
  const std::vector<Window> alongs = windows_of(x, pooling.kind);
  const bool is_max = pooling.kind == Pooling::Kind::max;
  const auto work = [&](std::size_t row, float* scratch) {
    const Window& down = downs[row % y.output];
    const float* from = in[0] + (((row / y.output * y.input) + down.first) * x.input);
    if (down.taps > 1) {
      reduce_rows(context.kernels, is_max ? Combination::maximum : Combination::add, from,
                  y.dilation * x.input, down.taps, scratch, x.input);
      from = scratch;
    }
    float* to = out + (row * x.output);
    for (const Window& along : alongs) {
      const std::size_t taps = down.taps == 0 ? 0 : along.taps;
      *to++ = is_max ? greatest_of(from + along.first, taps, x.dilation)
                     : mean_of(from + along.first, taps, x.dilation, down.counted * along.counted);
    }
  };
  const std::size_t rows = pooling.planes * y.output;
  context.for_each(rows, 4 * rows * ((x.output * x.taps) + (x.input * y.taps)), x.input, work);
}

}  // namespace firth::ml::native
