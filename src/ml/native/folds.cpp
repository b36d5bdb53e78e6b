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

// Combines `rows` runs, which are `stride` apart.
void fold_rows(const Kernels& kernels, Combination combination, const float* in, std::size_t stride,
               std::size_t rows, float* out, std::size_t count) {
  if (rows == 1) std::copy_n(in, count, out);
  for (std::size_t row = 1; row < rows; ++row) {
    kernels.combine(combination, {Run{row == 1 ? in : out}, Run{in + (row * stride)}}, out, count);
  }
}

// Short sums in float32 are added up in float64.
void sum_rows(const Kernels& kernels, const Around& shape, const float* in, double divisor,
              float* out, std::size_t count) {
  constexpr std::size_t rows_at_once = 16;
  std::array<double, longest_run> totals;
  std::fill_n(totals.begin(), count, 0.0);
  for (std::size_t row = 0; row < shape.length; row += rows_at_once) {
    fold_rows(kernels, Combination::add, in + (row * shape.inner), shape.inner,
              std::min(rows_at_once, shape.length - row), out, count);
    for (std::size_t i = 0; i < count; ++i) totals[i] += out[i];
  }
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<float>(totals[i] / divisor);
}

void combine_with(const Kernels& kernels, Combination combination, const float* in, double value,
                  float* out, std::size_t count) {
  const auto single = static_cast<float>(value);
  kernels.combine(combination, {Run{in}, Run{&single, false}}, out, count);
}

void standardize(const Kernels& kernels, const float* in, float* out, std::size_t count,
                 float epsilon, float* scratch) {
  const auto length = static_cast<double>(count);
  const double mean = kernels.fold(Reduction::sum, in, count) / length;
  combine_with(kernels, Combination::subtract, in, mean, out, count);
  kernels.combine(Combination::multiply, {Run{out}, Run{out}}, scratch, count);
  const double variance = kernels.fold(Reduction::sum, scratch, count) / length;
  combine_with(kernels, Combination::multiply, out, 1 / std::sqrt(variance + epsilon), out, count);
}

void soften(const Kernels& kernels, Normalization::Kind kind, const float* in, float* out,
            std::size_t count, float* scratch) {
  combine_with(kernels, Combination::subtract, in, kernels.fold(Reduction::max, in, count), out,
               count);
  kernels.activate({Activation::Kind::exp}, out, scratch, count);
  const double total = kernels.fold(Reduction::sum, scratch, count);
  if (kind == Normalization::Kind::softmax) {
    combine_with(kernels, Combination::divide, scratch, total, out, count);
  } else {
    combine_with(kernels, Combination::subtract, out, std::log(total), out, count);
  }
}

// The taps of one output that lie on the input.
struct Reach {
  std::size_t first = 0;  // The position of the first.
  std::size_t taps = 0;
  std::size_t counted = 0;  // By a mean.
};

std::vector<Reach> reaches_of(const Slide& slide, Pooling::Kind kind) {
  std::vector<Reach> reaches(slide.output);
  for (std::size_t output = 0; output < slide.output; ++output) {
    const std::size_t start = output * slide.stride;
    const auto taps_before = [&](std::size_t end) {
      return end <= start ? 0 : std::min(slide.taps, divide_up(end - start, slide.dilation));
    };
    const std::size_t skipped = taps_before(slide.pad_before);
    const std::size_t taps = taps_before(slide.pad_before + slide.input) - skipped;
    reaches[output] = {taps == 0 ? 0 : start + (skipped * slide.dilation) - slide.pad_before, taps,
                       kind == Pooling::Kind::mean ? taps : taps_before(slide.padded())};
  }
  return reaches;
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

void perform(CpuContext& context, const Fold& fold, const Inputs& in, float* out) {
  const Around& shape = fold.shape;
  const Combination combination = combination_for(fold.reduction);
  const double divisor = fold.reduction == Reduction::mean ? static_cast<double>(shape.length) : 1;
  const std::size_t runs = divide_up(shape.inner, longest_run);
  const auto work = [&](std::size_t item, float* /*scratch*/) {
    const std::size_t first = item % runs * longest_run;
    const std::size_t count = std::min(longest_run, shape.inner - first);
    const float* const from = in[0] + (item / runs * shape.length * shape.inner) + first;
    float* const to = out + (item / runs * shape.inner) + first;
    if (shape.inner == 1) {
      *to = static_cast<float>(context.kernels.fold(fold.reduction, from, shape.length) / divisor);
    } else if (combination == Combination::add) {
      sum_rows(context.kernels, shape, from, divisor, to, count);
    } else {
      fold_rows(context.kernels, combination, from, shape.inner, shape.length, to, count);
    }
  };
  context.for_each(shape.outer * runs, shape.outer * shape.length * shape.inner, 0, work);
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
      soften(context.kernels, normalization.kind, from, to, length, scratch);
    }
  };
  context.for_each(normalization.rows, 4 * normalization.rows * length, length, work);
}

// A window's rows are combined whole, in vectors, and then its columns.
void perform(CpuContext& context, const Pooling& pooling, const Inputs& in, float* out) {
  const Slide& y = pooling.y;
  const Slide& x = pooling.x;
  const std::vector<Reach> downs = reaches_of(y, pooling.kind);
  const std::vector<Reach> alongs = reaches_of(x, pooling.kind);
  const bool is_max = pooling.kind == Pooling::Kind::max;
  const auto work = [&](std::size_t row, float* scratch) {
    const Reach& down = downs[row % y.output];
    const float* from = in[0] + (((row / y.output * y.input) + down.first) * x.input);
    if (down.taps > 1) {
      fold_rows(context.kernels, is_max ? Combination::maximum : Combination::add, from,
                y.dilation * x.input, down.taps, scratch, x.input);
      from = scratch;
    }
    float* to = out + (row * x.output);
    for (const Reach& along : alongs) {
      const std::size_t taps = down.taps == 0 ? 0 : along.taps;
      *to++ = is_max ? greatest_of(from + along.first, taps, x.dilation)
                     : mean_of(from + along.first, taps, x.dilation, down.counted * along.counted);
    }
  };
  const std::size_t rows = pooling.planes * y.output;
  context.for_each(rows, 4 * rows * x.output * x.taps, x.input, work);
}

}  // namespace firth::ml::native
