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

  /// Writes out[offset] and on.
  void apply(const float* sums, std::size_t count, std::size_t offset, std::size_t channel,
             bool channel_varies) const {
    const auto from = [&](std::size_t index, std::size_t first) {
      return in[index] == nullptr ? nullptr : in[index] + first;
    };
    kernels.finish({sums,
                    {from(operand::scale, channel), channel_varies},
                    {from(operand::bias, channel), channel_varies},
                    from(operand::residual, offset),
                    activation,
                    out + offset,
                    count});
  }

  /// The same for `count` pixels of one channel of a convolution, counted over all its images.
  void apply_to_pixels(const Convolution& convolution, const float* sums, std::size_t first,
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
