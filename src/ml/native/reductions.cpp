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

struct RowMoments {
  double mean;
  double variance;
};

// Leaves the row, less its mean, in `centred`.
RowMoments centre(const Kernels& kernels, const float* in, float* centred, std::size_t count) {
  const auto length = static_cast<double>(count);
  const double mean = kernels.reduce(Reduction::sum, in, count) / length;
  combine_with(kernels, Combination::subtract, in, mean, centred, count);
  return {mean, kernels.dot(centred, centred, count) / length};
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
  std::size_t first = 0;    // The position of the first.
  std::size_t skipped = 0;  // The taps before it.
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
                       skipped, taps,
                       kind == Pooling::Kind::mean ? taps : taps_before(window.padded())};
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

// A NaN counts as the greatest. A window that lies wholly in the padding gives tap 0.
float tap_of_greatest(const Pooling& pooling, const float* plane, const Window& down,
                      const Window& along) {
  float greatest = -std::numeric_limits<float>::infinity();
  std::size_t best =
      down.taps * along.taps == 0 ? 0 : (down.skipped * pooling.x.taps) + along.skipped;
  for (std::size_t i = 0; i < down.taps; ++i) {
    const float* const row =
        plane + ((down.first + (i * pooling.y.dilation)) * pooling.x.input) + along.first;
    for (std::size_t j = 0; j < along.taps; ++j) {
      const float value = row[j * pooling.x.dilation];
      if (value <= greatest || std::isnan(greatest)) continue;
      greatest = value;
      best = ((down.skipped + i) * pooling.x.taps) + along.skipped + j;
    }
  }
  return static_cast<float>(best);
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
    if (in[1] != nullptr) {
      *to = static_cast<float>(
          context.kernels.dot(from, in[1] + (item * shape.length), shape.length));
    } else if (shape.inner == 1) {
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
    if (normalization.kind == Normalization::Kind::moments) {
      const RowMoments moments = centre(context.kernels, from, scratch, length);
      out[2 * row] = static_cast<float>(moments.mean);
      out[(2 * row) + 1] = static_cast<float>(moments.variance);
    } else if (float* const to = out + (row * length);
               normalization.kind == Normalization::Kind::standardize) {
      const double variance = centre(context.kernels, from, to, length).variance;
      combine_with(context.kernels, Combination::multiply, to,
                   1 / std::sqrt(variance + normalization.epsilon), to, length);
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
    float* to = out + (row * x.output);
    if (pooling.kind == Pooling::Kind::tap_of_max) {
      const float* const plane = in[0] + (row / y.output * y.input * x.input);
      for (const Window& along : alongs) *to++ = tap_of_greatest(pooling, plane, down, along);
      return;
    }
    const float* from = in[0] + (((row / y.output * y.input) + down.first) * x.input);
    if (down.taps > 1) {
      reduce_rows(context.kernels, is_max ? Combination::maximum : Combination::add, from,
                  y.dilation * x.input, down.taps, scratch, x.input);
      from = scratch;
    }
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
