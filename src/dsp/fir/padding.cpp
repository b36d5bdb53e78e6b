#include "dsp/fir/padding.hpp"

#include "base/sample_dispatch.hpp"

namespace firth::dsp {
namespace {

// `last` is the signal's end sample, and `outward` is +1 or -1.
template <class Real>
void extend(Real* last, std::ptrdiff_t outward, Pad pad, std::size_t signal_frames,
            std::size_t frames) {
  for (std::size_t distance = 1; distance <= frames; ++distance) {
    const std::ptrdiff_t step = outward * static_cast<std::ptrdiff_t>(distance);
    if (pad == Pad::reflect && distance < signal_frames) {
      last[step] = (2 * *last) - last[-step];
    } else {
      last[step] = pad == Pad::edge ? *last : 0;
    }
  }
}

}  // namespace

Samples make_padding(Backend& backend, const Samples& signal, End end, Pad pad, std::size_t frames,
                     AlignedBuffer& memory) {
  // The signal and its padding lie side by side.
  const std::size_t total = signal.frames + frames;
  memory.reserve(signal.channels * total * size_of(signal.type));
  const Samples rows = Samples::rows(memory.data(), signal.type, signal.channels, total, total);
  const bool at_start = end == End::start;
  backend.copy(signal, rows.slice_frames(at_start ? frames : 0, signal.frames));

  const std::ptrdiff_t outward = at_start ? -1 : 1;
  for (std::size_t channel = 0; channel < rows.channels; ++channel) {
    void* last = rows.view().at(channel, at_start ? frames : signal.frames - 1);
    with_real_type(rows.type, [&]<class Real>(Real) {
      extend(static_cast<Real*>(last), outward, pad, signal.frames, frames);
    });
  }
  return rows.slice_frames(at_start ? 0 : signal.frames, frames);
}

}  // namespace firth::dsp
