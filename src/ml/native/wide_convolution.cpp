// Convolutions with many output channels, as PixelPanels. The sums are added in the same order as
// in products.cpp, so both give the same bits.
#include <algorithm>

#include "ml/native/cpu_context.hpp"
#include "ml/native/epilogue.hpp"
#include "ml/native/patches.hpp"

namespace firth::ml::native {
namespace {

// The channels of a PixelPanel in the widest instruction set. A group's are padded to a multiple.
constexpr std::size_t channel_step = 2 * widest_vector;

// The input of so many pixels stays in the second-level cache while all the weights go past it.
constexpr std::size_t most_task_pixels = 252;

// Turns rows of `channels` sums, one for each pixel, into a row of `most_task_pixels` for each
// channel.
void transpose_sums(const float* sums, std::size_t pixels, std::size_t channels, float* rows) {
  constexpr std::size_t side = 4;  // Compilers transpose such a square in registers.
  for (std::size_t p = 0; p < pixels; p += side) {
    for (std::size_t c = 0; c < channels; ++c) {
      std::array<float, side> column;
      for (std::size_t i = 0; i < side; ++i) column[i] = sums[((p + i) * channels) + c];
      std::copy(column.begin(), column.end(), rows + (c * most_task_pixels) + p);
    }
  }
}

}  // namespace

// Padding the channels must waste little, and transposing the sums must be a small part of the
// work.
bool can_use_packed_weights(const Convolution& convolution) noexcept {
  constexpr std::size_t least_depth = 64;
  const std::size_t padded = round_up(convolution.outputs, channel_step);
  return convolution.depth() >= least_depth && 8 * padded <= 9 * convolution.outputs;
}

void pack_weights(const Convolution& convolution, const float* weights, AlignedBuffer& packed) {
  const std::size_t depth = convolution.depth();
  const std::size_t padded = round_up(convolution.outputs, channel_step);
  // The kernel prefetches a panel's depth past the end.
  packed.reserve(((convolution.groups * padded * depth) + (panel_depth * widest_vector)) *
                 sizeof(float));
  auto* to = packed.as<float>();
  for (std::size_t group = 0; group < convolution.groups; ++group) {
    for (std::size_t first = 0; first < padded; first += widest_vector) {
      for (std::size_t k = 0; k < depth; ++k) {
        for (std::size_t c = first; c < first + widest_vector; ++c) {
          *to++ = c < convolution.outputs
                      ? weights[(((group * convolution.outputs) + c) * depth) + k]
                      : 0;
        }
      }
    }
  }
}

void perform_with_packed_weights(CpuContext& context, const Convolution& convolution,
                                 const Inputs& in, float* out) {
  list_taps(convolution, context.row_offsets);
  const float* const input = with_padding(context, convolution, in[operand::input]);
  const std::size_t depth = convolution.depth();
  const std::size_t slice_depth = divide_up(depth, divide_up(depth, panel_depth));
  const std::size_t pixels = convolution.images * convolution.pixels();
  const std::size_t pixel_ranges = divide_up(pixels, most_task_pixels);
  const std::size_t steps = divide_up(convolution.outputs, channel_step);
  const std::size_t channels = 2 * context.kernels.lanes;
  const Epilogue epilogue{context.kernels, in, out, convolution.activation};

  // A task is a range of pixels and a step of channels. Neighbouring tasks share their pixels.
  const auto work = [&](std::size_t task, float* sums) {
    const std::size_t step = task % steps;
    const std::size_t range = task / steps % pixel_ranges;
    const std::size_t group = task / steps / pixel_ranges;
    const std::size_t first_pixel = pixels * range / pixel_ranges;
    const std::size_t count = (pixels * (range + 1) / pixel_ranges) - first_pixel;
    std::array<std::int32_t, most_task_pixels> offsets;
    list_pixels(convolution, first_pixel, count, offsets.data());

    float* const rows = sums + (most_task_pixels * channel_step);
    const std::size_t end = std::min((step + 1) * channel_step, convolution.outputs);
    for (std::size_t first = step * channel_step; first < end; first += channels) {
      const std::size_t strip = (group * steps * channel_step) + round_down(first, widest_vector);
      const float* const weights = in[operand::weights] + (strip * depth) + (first % widest_vector);
      for (std::size_t k = 0; k < depth; k += slice_depth) {
        context.kernels.convolve({input + (group * group_stride(convolution)), offsets.data(),
                                  &context.row_offsets[k], count, std::min(slice_depth, depth - k),
                                  weights + (k * widest_vector), depth * widest_vector, sums,
                                  k == 0});
      }
      transpose_sums(sums, count, channels, rows);
      for (std::size_t c = first; c < std::min(first + channels, end); ++c) {
        epilogue.apply_to_pixels(convolution, rows + ((c - first) * most_task_pixels), first_pixel,
                                 count, (group * convolution.outputs) + c);
      }
    }
  };
  const std::size_t results = convolution.groups * convolution.outputs * pixels;
  context.for_each(convolution.groups * pixel_ranges * steps,
                   results * (depth / multiply_adds_in_a_copy), 2 * most_task_pixels * channel_step,
                   work);
}

}  // namespace firth::ml::native
