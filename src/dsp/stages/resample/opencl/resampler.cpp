// The host's side of resample.cl.
#include "dsp/stages/resample/resampler.hpp"

#include <algorithm>
#include <vector>

#include "dsp/rows/batches.hpp"
#include "dsp/rows/opencl_converter.hpp"
#include "resample.cl.hpp"

namespace firth::dsp::opencl {
namespace {

constexpr std::size_t resampled_channels_per_item = 4;
constexpr std::size_t resampling_group = 128;

// As Tile in resample.cl.
struct KernelResampling {
  std::int64_t in_offset, in_stride;
  std::int64_t out_offset, out_stride;
  std::int32_t channels, outputs;
  std::int32_t up, down;
  std::int32_t length;
  std::int32_t first_row;
};

std::vector<double> taps_by_column(const Polyphase& filter) {
  std::vector<double> columns(filter.taps.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[(i % filter.length() * filter.ratio.up) + (i / filter.length())] = filter.taps[i];
  }
  return columns;
}

class OpenClResampler final : public Resampler {
 public:
  OpenClResampler(const Polyphase& filter, const Binding& binding)
      : filter_(&filter),
        context_(*binding.executor.opencl(), binding.conversion.real),
        converter_(context_, binding.conversion),
        kernel_(context_.build(kernels::resample, {{"CHANNELS", resampled_channels_per_item}})
                    .kernel("resample")),
        group_(context_.executor().group_size(resampling_group, kernel_)),
        taps_(context_.upload(taps_by_column(filter))) {}

  Converter& converter() noexcept override { return converter_; }

  // A batch has at least the outputs of the taps' length, so its input is at most twice its share.
  void resample(const ResampleTile& tile) override {
    const std::size_t room = context_.executor().scratch_bytes() / size_of(context_.real()) / 2;
    Batches(tile.out.channels, tile.out.frames, std::min(room, filter_->ratio.ceiling_of(room)),
            filter_->ratio.ceiling_of(filter_->length()))
        .each([&](Batch batch) { resample_batch(tile.slice(batch.frame, batch.frames), batch); });
  }

 private:
  [[nodiscard]] Samples input_of(const ResampleTile& tile, Batch batch) {
    const std::size_t frames = tile.frames_reached(*filter_);
    Samples rows;
    tile.for_each_piece(*filter_, [&](std::size_t before, const Samples& piece) {
      const Samples own = piece.slice_channels(batch.channel, batch.channels);
      if (own.frames == frames && converter_.conversion().are_rows(own)) {
        rows = own;
        return;
      }
      rows = context_.executor().rows(in_memory_, context_.real(), batch.channels, frames);
      converter_.copy(own, rows.slice_frames(before, own.frames), batch.channel);
    });
    return rows;
  }

  void resample_batch(const ResampleTile& tile, Batch batch) {
    const Samples in = input_of(tile, batch);
    const Samples out = tile.out.slice_channels(batch.channel, batch.channels);
    const bool is_converted = !converter_.conversion().can_hold_rows(out);
    const Samples results = is_converted ? context_.executor().rows(out_memory_, context_.real(),
                                                                    batch.channels, batch.frames)
                                         : out;
    const auto count = [](std::uint64_t value) { return static_cast<std::int32_t>(value); };
    const KernelResampling shape{.in_offset = in.offset,
                                 .in_stride = in.channel_stride,
                                 .out_offset = results.offset,
                                 .out_stride = results.channel_stride,
                                 .channels = count(batch.channels),
                                 .outputs = count(batch.frames),
                                 .up = count(filter_->ratio.up),
                                 .down = count(filter_->ratio.down),
                                 .length = count(filter_->length()),
                                 .first_row = count(tile.first_output % filter_->ratio.up)};
    kernel_(context_.queue(),
            {.global = {round_up(batch.frames, group_),
                        divide_up(batch.channels, resampled_channels_per_item)},
             .group = {group_, 1}},
            shape, taps_, *in.buffer, *results.buffer);
    if (is_converted) converter_.copy(results, out, batch.channel);
  }

  const Polyphase* filter_;
  KernelContext context_;
  OpenClConverter converter_;
  Kernel kernel_;
  std::size_t group_;
  RawBuffer taps_;
  schedule::Memory in_memory_;
  schedule::Memory out_memory_;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(const Polyphase& filter, const Binding& binding) {
  return std::make_unique<OpenClResampler>(filter, binding);
}

}  // namespace firth::dsp::opencl
