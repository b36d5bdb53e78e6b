#include "ml/native/patches.hpp"

#include <algorithm>

namespace firth::ml::native {

const float* with_padding(CpuContext& context, const Convolution& convolution, const float* in) {
  const WindowAxis& y = convolution.y;
  const WindowAxis& x = convolution.x;
  if (y.padded() == y.input && x.padded() == x.input) return in;
  const std::size_t planes = convolution.images * convolution.groups * convolution.inputs;
  const std::size_t area = y.padded() * x.padded();
  context.padded_input.reserve(((planes * area) + widest_vector) * sizeof(float));
  auto* const padded = context.padded_input.as<float>();
  context.for_each(planes, planes * area, 0, [&](std::size_t plane, float* /*scratch*/) {
    float* const to = padded + (plane * area);
    std::fill_n(to, area, 0.0F);
    for (std::size_t row = 0; row < y.input; ++row) {
      std::copy_n(in + (((plane * y.input) + row) * x.input), x.input,
                  to + ((y.pad_before + row) * x.padded()) + x.pad_before);
    }
  });
  return padded;
}

void list_taps(const Convolution& convolution, std::vector<std::int32_t>& offsets) {
  const WindowAxis& y = convolution.y;
  const WindowAxis& x = convolution.x;
  offsets.resize(convolution.depth());
  auto next = offsets.begin();
  for (std::size_t channel = 0; channel < convolution.inputs; ++channel) {
    for (std::size_t down = 0; down < y.taps; ++down) {
      const std::size_t row = ((channel * y.padded()) + (down * y.dilation)) * x.padded();
      for (std::size_t along = 0; along < x.taps; ++along) {
        *next++ = static_cast<std::int32_t>(row + (along * x.dilation));
      }
    }
  }
}

void list_pixels(const Convolution& convolution, std::size_t first, std::size_t count,
                 std::int32_t* offsets) {
  const WindowAxis& y = convolution.y;
  const WindowAxis& x = convolution.x;
  const std::size_t image_rows = convolution.groups * convolution.inputs * y.padded();
  for (std::size_t done = 0; done < count;) {
    const std::size_t row = (first + done) / x.output;
    const std::size_t along = (first + done) % x.output;
    const std::size_t start =
        ((row / y.output * image_rows) + (row % y.output * y.stride)) * x.padded();
    const std::size_t in_row = std::min(x.output - along, count - done);
    for (std::size_t i = 0; i < in_row; ++i) {
      offsets[done + i] = static_cast<std::int32_t>(start + ((along + i) * x.stride));
    }
    done += in_row;
  }
}

}  // namespace firth::ml::native
