// A convolution's patches are never written out. The value under a tap of a pixel's patch is at the
// sum of two offsets into the padded input: the pixel's and the tap's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ml/native/cpu_context.hpp"

namespace firth::ml::native {

/// `in` if there is no padding, and otherwise a copy in the context.
[[nodiscard]] const float* with_padding(CpuContext& context, const Convolution& convolution,
                                        const float* in);

/// The distance between two groups of channels in the padded input.
[[nodiscard]] inline std::size_t group_stride(const Convolution& convolution) noexcept {
  return convolution.inputs * convolution.y.padded() * convolution.x.padded();
}

/// The offset of each tap of each input channel of a group.
void list_taps(const Convolution& convolution, std::vector<std::int32_t>& offsets);

/// The offsets of `count` output pixels from `first` on, counted over all images.
void list_pixels(const Convolution& convolution, std::size_t first, std::size_t count,
                 std::int32_t* offsets);

}  // namespace firth::ml::native
