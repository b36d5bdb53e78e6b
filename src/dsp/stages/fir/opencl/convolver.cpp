// A tile is cut into batches that fit the scratch buffers. Each is gathered into rows, filtered,
// and scattered. Samples that need no converting are read and written where they lie.
#include "dsp/stages/fir/convolver.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "dsp/rows/batches.hpp"
#include "dsp/rows/opencl_converter.hpp"
#include "dsp/stages/fir/opencl/direct_filter.hpp"
#include "dsp/stages/fir/opencl/fft_filter.hpp"
#include "dsp/stages/fir/opencl/tuning.hpp"

namespace firth::dsp::opencl {
namespace {

// A batch brings the frames that its taps reach back to, so it is at least this many times as long.
constexpr std::size_t reaches_per_batch = 4;

// Long transforms waste less on a batch of this length. It is cut to fewer channels to get there.
constexpr std::size_t reaches_per_long_batch = 16;

class OpenClConvolver final : public Convolver {
 public:
  OpenClConvolver(const FilterBank& bank, const Binding& binding)
      : bank_(&bank),
        context_(*binding.executor.opencl(), binding.conversion.real),
        converter_(context_, binding.conversion),
        conversion_(&converter_.conversion()),
        scratch_samples_(binding.overrides.slice_samples.value_or(
            context_.executor().batch_samples(conversion_->real))),
        filter_of_channel_(context_.executor().context().upload(bank.filter_of_channel())),
        methods_(context_.executor().info(), conversion_->real, binding.overrides.algorithm,
                 bank.filters()) {}

  Converter& converter() noexcept override { return converter_; }

  void convolve(const Tile& tile) override {
    if (convolve_interleaved(tile)) return;
    const bool in_place = (tile.block.frames == 0 || conversion_->are_rows(tile.block)) &&
                          conversion_->can_hold_rows(tile.out);
    const Batches batches = batches_of(tile, in_place ? largest_batch_samples : scratch_samples_);
    RowFilter& filter = row_filter(tile.taps, batches.width(), batches.length());
    batches.each([&](Batch batch) { convolve_rows(filter, batch_of(tile, batch)); });
  }

  void prepare(std::size_t outputs) override {
    const Phases phases{bank_->length(), bank_->decimate()};
    outputs = std::clamp<std::size_t>(outputs, 1,
                                      (reaches_per_batch * phases.length()) + most_group_points);
    row_filter({0, phases.taps}, 1, outputs);
    for (const FftForm& form : methods_.settle_on(phases, outputs)) kernels_for(form);
  }

  [[nodiscard]] std::size_t shortest_partition() const noexcept override {
    return opencl::shortest_partition;
  }

 private:
  [[nodiscard]] Batches batches_of(const Tile& tile, std::size_t samples) const {
    const std::size_t decimate = bank_->decimate();
    const std::size_t outputs = samples / decimate;
    const auto outputs_in = [&](std::size_t reaches) {
      return divide_up(reaches * tile.taps.count, decimate);
    };
    const std::size_t wanted =
        std::min({outputs_in(reaches_per_long_batch), tile.out.frames, outputs});
    return {tile.out.channels, tile.out.frames, outputs,
            std::max(wanted, outputs_in(reaches_per_batch))};
  }

  [[nodiscard]] Tile batch_of(const Tile& tile, Batch batch) const {
    return tile.slice_channels(batch.channel, batch.channels)
        .slice_outputs(batch.frame, batch.frames, bank_->decimate());
  }

  FftKernels& kernels_for(const FftForm& form) {
    return fft_kernels_.try_emplace(form, context_, *conversion_, form).first->second;
  }

  // Null if the method has had to be ruled out: a kernel's registers can hold its groups below the
  // device's limit.
  RowFilter* filter_for(TapRange taps, const Method& method) {
    std::unique_ptr<RowFilter>& filter = filters_[{taps, method}];
    if (filter) return filter.get();
    if (method.fft_size == 0) {
      filter = std::make_unique<DirectFilter>(context_, *bank_, taps);
    } else if (FftKernels& kernels = kernels_for(method.form);
               kernels.fit() || !methods_.rule_out(method.form)) {
      filter = std::make_unique<FftFilter>(kernels, *bank_, taps, method.fft_size);
    }
    return filter.get();
  }

  RowFilter& row_filter(TapRange taps, std::size_t channels, std::size_t outputs) {
    RowFilter* filter =
        filter_for(taps, methods_.for_rows({taps.count, bank_->decimate()}, channels, outputs));
    return filter != nullptr ? *filter : row_filter(taps, channels, outputs);
  }

  // In one pass, where the samples and the taps allow that.
  bool convolve_interleaved(const Tile& tile) {
    const auto suits = [&](const Samples& samples) {
      return samples.type == conversion_->real && samples.is_interleaved() &&
             std::in_range<std::int32_t>(samples.frame_stride);
    };
    if (!suits(tile.block) || !suits(tile.out) || conversion_->has_baseline) return false;
    const std::size_t decimate = bank_->decimate();
    const auto method = methods_.for_interleaved({tile.taps.count, decimate}, tile.out.channels,
                                                 tile.out.frames, std::abs(tile.out.frame_stride));
    if (!method) return false;
    RowFilter* filter = filter_for(tile.taps, *method);
    if (filter == nullptr) return convolve_interleaved(tile);
    batches_of(tile, largest_batch_samples).each([&](Batch batch) {
      const Tile some = batch_of(tile, batch);
      const auto [past, block] = some.inputs(decimate);
      apply(*filter, some, past, block, some.out);
    });
    return true;
  }

  void convolve_rows(RowFilter& filter, const Tile& tile) {
    const auto rows_like = [&](const Samples& samples, schedule::Memory& memory) {
      return context_.executor().rows(memory, conversion_->real, samples.channels, samples.frames);
    };
    auto [past, block] = tile.inputs(bank_->decimate());
    if (block.frames > 0 && !conversion_->are_rows(block)) {
      const Samples stored = std::exchange(block, rows_like(block, block_scratch_));
      converter_.copy(stored, block, tile.channel);
    }
    const bool in_place = conversion_->can_hold_rows(tile.out);
    const Samples out = in_place ? tile.out : rows_like(tile.out, out_scratch_);
    apply(filter, tile, past, block, out);
    if (!in_place) converter_.copy(out, tile.out, tile.channel);
  }

  // The three are the tile's samples, in a form that `filter` takes.
  void apply(RowFilter& filter, const Tile& tile, Samples past, Samples block, const Samples& out) {
    // Kernels take two buffers even if they read only one.
    if (past.frames == 0) past = block.slice_frames(0, 0);
    if (block.frames == 0) block = past.slice_frames(0, 0);
    const KernelTile shape{.past_offset = past.offset,
                           .past_stride = past.channel_stride,
                           .block_offset = block.offset,
                           .block_stride = block.channel_stride,
                           .out_offset = out.offset,
                           .out_stride = out.channel_stride,
                           .block_frame_stride = static_cast<std::int32_t>(block.frame_stride),
                           .out_frame_stride = static_cast<std::int32_t>(out.frame_stride),
                           .past_frames = static_cast<std::int32_t>(past.frames),
                           .frames = static_cast<std::int32_t>(past.frames + block.frames),
                           .outputs = static_cast<std::int32_t>(out.frames),
                           .taps = static_cast<std::int32_t>(tile.taps.count),
                           .decimate = static_cast<std::int32_t>(bank_->decimate()),
                           .channels = static_cast<std::int32_t>(out.channels),
                           .first_channel = static_cast<std::int32_t>(tile.channel)};
    filter.apply({shape, *past.buffer, *block.buffer, *out.buffer, filter_of_channel_});
  }

  const FilterBank* bank_;
  KernelContext context_;
  OpenClConverter converter_;
  const Conversion* conversion_;
  std::size_t scratch_samples_;
  Buffer<std::uint32_t> filter_of_channel_;
  Methods methods_;
  schedule::Memory block_scratch_;
  schedule::Memory out_scratch_;
  std::map<FftForm, FftKernels> fft_kernels_;
  std::map<std::pair<TapRange, Method>, std::unique_ptr<RowFilter>> filters_;
};

}  // namespace

std::unique_ptr<Convolver> make_convolver(const FilterBank& bank, const Binding& binding) {
  return std::make_unique<OpenClConvolver>(bank, binding);
}

}  // namespace firth::dsp::opencl
