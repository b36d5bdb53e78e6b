// The inner loops of a convolution with many output channels, and of the gradient of any
// convolution's weights.
//
// Highway includes this file once for each instruction set.
#if defined(FIRTH_ML_CONVOLVE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FIRTH_ML_CONVOLVE_INL
#undef FIRTH_ML_CONVOLVE_INL
#else
#define FIRTH_ML_CONVOLVE_INL
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "ml/native/functions-inl.hpp"
#include "ml/native/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace firth::ml::native::HWY_NAMESPACE {

/// A lane is an output channel, so an input value is broadcast from wherever it lies, and the
/// patches need no copy. The sums stay in registers for the whole depth:
///
///                       weights: [vector][vector]  ↓ depth
///     pixel 0 ─ broadcast →       [ sums ][ sums ]
///     pixel 1 ─ broadcast →       [ sums ][ sums ]
template <std::size_t pixels>
HWY_NOINLINE void convolve_pixels(const PixelPanel& panel, std::size_t first) {
  std::array<std::array<Vector, 2>, pixels> sums;
  std::array<const float*, pixels> corners;
  FIRTH_ML_UNROLL
  for (std::size_t p = 0; p < pixels; ++p) {
    sums[p][0] = sums[p][1] = hn::Zero(tag);
    corners[p] = panel.input + panel.pixels[first + p];
  }
  const float* weights = panel.weights;
  const std::size_t to_second = lanes == widest_vector ? panel.strip_stride : lanes;
  const std::int32_t* const end = panel.taps + panel.depth;
#pragma GCC unroll 2
  for (const std::int32_t* tap = panel.taps; tap != end; ++tap, weights += widest_vector) {
    const Vector low = hn::Load(tag, weights);
    const Vector high = hn::Load(tag, weights + to_second);
    FIRTH_ML_UNROLL
    for (std::size_t p = 0; p < pixels; ++p) {
      const Vector value = all(corners[p][*tap]);
      sums[p][0] = hn::MulAdd(value, low, sums[p][0]);
      sums[p][1] = hn::MulAdd(value, high, sums[p][1]);
    }
  }
  const bool is_first = panel.is_first;
  float* const out = panel.sums + (first * 2 * lanes);
  FIRTH_ML_UNROLL
  for (std::size_t p = 0; p < pixels; ++p) {
    FIRTH_ML_UNROLL
    for (std::size_t v = 0; v < 2; ++v) {
      float* const to = out + (((2 * p) + v) * lanes);
      hn::Store(is_first ? sums[p][v] : sums[p][v] + hn::Load(tag, to), tag, to);
    }
  }
}

/// The weights stay in the first-level cache while the pixels go past them, up to 6 at a time: 12
/// sums fill 16 registers. Meanwhile the weights that follow are fetched, a share with each turn.
void convolve(const PixelPanel& panel) {
  constexpr std::array by_pixels = {convolve_pixels<1>, convolve_pixels<2>, convolve_pixels<3>,
                                    convolve_pixels<4>, convolve_pixels<5>, convolve_pixels<6>};
  const std::size_t turns = divide_up(panel.pixel_count, by_pixels.size());
  const std::size_t lines = divide_up(panel.depth, turns);
  const float* const following = panel.weights + (panel.depth * widest_vector);
  for (std::size_t turn = 0, first = 0; turn < turns; ++turn) {
    for (std::size_t k = turn * lines; k < std::min((turn + 1) * lines, panel.depth); ++k) {
      hwy::Prefetch(following + (k * widest_vector));
      if (lanes == widest_vector)
        hwy::Prefetch(following + panel.strip_stride + (k * widest_vector));
    }
    const std::size_t pixels = divide_up(panel.pixel_count - first, turns - turn);
    by_pixels[pixels - 1](panel, first);
    first += pixels;
  }
}

/// A lane is a pixel. Each pair of a channel and a tap has a vector of sums, whose lanes are added
/// at the end. Taps past the last repeat it, and their sums are dropped.
template <std::size_t channels, std::size_t taps>
HWY_INLINE void correlate_tile(const Correlation& job, std::size_t first_channel,
                               std::size_t first_tap) {
  std::array<std::array<Vector, taps>, channels> sums;
  std::array<const float*, taps> inputs;
  FIRTH_ML_UNROLL
  for (std::size_t k = 0; k < taps; ++k) {
    inputs[k] = job.input + job.taps[std::min(first_tap + k, job.tap_count - 1)];
    FIRTH_ML_UNROLL
    for (std::size_t c = 0; c < channels; ++c) sums[c][k] = hn::Zero(tag);
  }
  const float* const gradient = job.gradient + (first_channel * job.channel_stride);
  const std::size_t channel_stride = job.channel_stride;
  const auto add = [&](std::size_t in_gradient, std::size_t in_input, const auto& load) HWY_ATTR {
    std::array<Vector, taps> values;
    FIRTH_ML_UNROLL
    for (std::size_t k = 0; k < taps; ++k) values[k] = load(inputs[k] + in_input);
    FIRTH_ML_UNROLL
    for (std::size_t c = 0; c < channels; ++c) {
      const Vector factor = load(gradient + (c * channel_stride) + in_gradient);
      FIRTH_ML_UNROLL
      for (std::size_t k = 0; k < taps; ++k) sums[c][k] = hn::MulAdd(factor, values[k], sums[c][k]);
    }
  };
  const std::size_t length = job.length;
  const std::size_t whole = round_down(length, lanes);
  const auto load_whole = [](const float* from) HWY_ATTR { return hn::LoadU(tag, from); };
  const auto load_rest = [&](const float* from) HWY_ATTR {
    return hn::IfThenElseZero(hn::FirstN(tag, length - whole), hn::LoadU(tag, from));
  };
  for (std::size_t row = 0; row < job.rows; ++row) {
    const std::size_t start = row * job.row_stride;
    for (std::size_t x = 0; x < whole; x += lanes) add((row * length) + x, start + x, load_whole);
  }
  for (std::size_t row = 0; row < job.rows && whole < length; ++row) {
    add((row * length) + whole, (row * job.row_stride) + whole, load_rest);
  }
  FIRTH_ML_UNROLL
  for (std::size_t c = 0; c < channels; ++c) {
    double* const out = job.sums + ((first_channel + c) * job.tap_count) + first_tap;
    FIRTH_ML_UNROLL
    for (std::size_t k = 0; k < taps; ++k) {
      if (first_tap + k < job.tap_count) out[k] += hn::GetLane(hn::SumOfLanes(tag, sums[c][k]));
    }
  }
}

/// Returns the channels that it has done.
template <std::size_t channels, std::size_t taps>
HWY_NOINLINE std::size_t correlate_channels(const Correlation& job, std::size_t first_channel) {
  for (std::size_t k = 0; k < job.tap_count; k += taps)
    correlate_tile<channels, taps>(job, first_channel, k);
  return channels;
}

void correlate(const Correlation& job) {
  for (std::size_t channel = 0; channel < job.channels;) {
    const std::size_t left = job.channels - channel;
    if (left >= 4) {
      channel += correlate_channels<4, 3>(job, channel);
    } else {
      channel += left >= 2 ? correlate_channels<2, 4>(job, channel)
                           : correlate_channels<1, 4>(job, channel);
    }
  }
}

}  // namespace firth::ml::native::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
