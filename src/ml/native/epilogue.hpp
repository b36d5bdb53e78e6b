#pragma once

#include <algorithm>
#include <cstddef>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {

/// The scale, bias, residual and activation that follow the sums of a product or a convolution.
struct Epilogue {
  const Kernels& kernels;
  const Inputs& in;
  float* out;
  Activation activation;

  /// Writes out[offset] and on, and overwrites `sums`.
  void apply(float* sums, std::size_t count, std::size_t offset, std::size_t channel,
             bool channel_varies) const {
    const auto per_channel = [&](std::size_t index) {
      return MapInput{in[index] + channel, channel_varies};
    };
    const bool has_bias = in[operand::bias] != nullptr;
    if (in[operand::scale] != nullptr) {
      kernels.combine(has_bias ? Combination::multiply_add : Combination::multiply,
                      {MapInput{sums}, per_channel(operand::scale),
                       has_bias ? per_channel(operand::bias) : MapInput{}},
                      sums, count);
    } else if (has_bias) {
      kernels.combine(Combination::add, {MapInput{sums}, per_channel(operand::bias)}, sums, count);
    }
    if (in[operand::residual] != nullptr) {
      kernels.combine(Combination::add, {MapInput{sums}, MapInput{in[operand::residual] + offset}},
                      sums, count);
    }
    kernels.activate(activation, sums, out + offset, count);
  }

  /// The same for `count` pixels of one channel of a convolution, counted over all its images.
  void apply_to_pixels(const Convolution& convolution, float* sums, std::size_t first,
                       std::size_t count, std::size_t channel) const {
    const std::size_t pixels = convolution.pixels();
    const std::size_t channels = convolution.groups * convolution.outputs;
    for (std::size_t image = first / pixels, pixel = first % pixels; count > 0;
         ++image, pixel = 0) {
      const std::size_t in_image = std::min(pixels - pixel, count);
      apply(sums, in_image, (((image * channels) + channel) * pixels) + pixel, channel, false);
      sums += in_image;
      count -= in_image;
    }
  }
};

}  // namespace firth::ml::native
