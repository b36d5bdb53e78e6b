// A block is cut into pieces of whole frames. Each is gathered into rows on the device, referenced,
// and scattered, while the pieces before and after it cross the bus. Samples that are rows on the
// device already are read and written where they lie.
#include <algorithm>
#include <bit>
#include <cstdint>

#include "base/arithmetic.hpp"
#include "dsp/opencl/converter.hpp"
#include "dsp/opencl/pieces.hpp"
#include "dsp/reference/backend.hpp"
#include "reference.cl.hpp"

namespace firth::dsp::opencl {
namespace {

// These two are as in reference.cl.
constexpr std::size_t frames_per_group = 16;

struct KernelFrames {
  std::int64_t in_offset, in_stride;
  std::int64_t out_offset, out_stride;
  std::int32_t channels, frames;
};

// Gives each item about 16 channels, within the sizes that suit any GPU.
std::size_t reference_group(std::size_t channels) {
  return std::clamp<std::size_t>(std::bit_ceil(channels), 32, 256);
}

class OpenclReference final : public ReferenceBackend {
 public:
  OpenclReference(const ReferenceSetup& setup, const Device& device,
                  const std::optional<Queue>& queue)
      : piece_samples_(setup.overrides->piece_samples == 0 ? default_piece_samples
                                                           : setup.overrides->piece_samples),
        workplace_(device, queue, setup.coding->real, setup.overrides->programs),
        converter_(workplace_, *setup.coding, setup.threads),
        group_(workplace_.group_size(reference_group(setup.coding->channels()))),
        kernel_(workplace_.build(kernels::reference, {{"GROUP", group_}})
                    .kernel(setup.statistic == Statistic::median ? "subtract_median"
                                                                 : "subtract_mean")),
        weights_(workplace_.upload(setup.weights)),
        inverse_weights_(workplace_.upload(setup.inverse_weights)) {}

  Samples hold(const Samples& in) override {
    const Samples rows = converter_.rows_like(in, held_);
    for_each_piece(in, [&](Piece piece, Traffic traffic) {
      converter_.gather(piece.of(in), piece.of(rows), 0, traffic);
    });
    return rows;
  }

  void process(const Samples& in, const Samples& out) override {
    for_each_piece(in, [&](Piece piece, Traffic traffic) {
      process_piece(piece.of(in), piece.of(out), traffic);
    });
  }

  void collect_counts(std::span<ChannelCounts> counts) override {
    converter_.collect_counts(counts);
  }

 private:
  template <class Function>
  void for_each_piece(const Samples& block, const Function& function) {
    const Pieces pieces(block.channels, block.frames, std::max(piece_samples_, block.channels));
    converter_.transfers(
        [&] { pieces.each([&](Piece piece) { function(piece, traffic_of(pieces)); }); });
  }

  void process_piece(const Samples& from, const Samples& to, Traffic traffic) {
    const bool gathers = !converter_.are_rows(from);
    const bool scatters = !converter_.can_hold_rows(to);
    const Samples in = gathers ? converter_.rows_like(from, scratch_) : from;
    const Samples out = scatters ? converter_.rows_like(to, scratch_) : to;

    if (gathers) converter_.gather(from, in, 0, traffic);
    const KernelFrames shape{.in_offset = in.offset,
                             .in_stride = in.channel_stride,
                             .out_offset = out.offset,
                             .out_stride = out.channel_stride,
                             .channels = static_cast<std::int32_t>(in.channels),
                             .frames = static_cast<std::int32_t>(in.frames)};
    const std::size_t groups = divide_up(in.frames, std::min(group_, frames_per_group));
    kernel_(workplace_.queue(), {.global = groups * group_, .group = group_}, shape, *in.buffer,
            weights_, inverse_weights_, *out.buffer);
    if (scatters) converter_.scatter(out, to, 0, traffic);
  }

  std::size_t piece_samples_;
  Workplace workplace_;
  Converter converter_;
  std::size_t group_;
  Kernel kernel_;
  RawBuffer weights_;
  RawBuffer inverse_weights_;
  RawBuffer scratch_;
  RawBuffer held_;
};

}  // namespace

std::unique_ptr<ReferenceBackend> make_reference(const ReferenceSetup& setup, const Device& device,
                                                 const std::optional<Queue>& queue) {
  return std::make_unique<OpenclReference>(setup, device, queue);
}

}  // namespace firth::dsp::opencl
