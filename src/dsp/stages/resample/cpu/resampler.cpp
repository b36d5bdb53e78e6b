// A batch is gathered from the stored samples into rows or panels, resampled and scattered, all
// while it is in the cache.
#include "dsp/stages/resample/resampler.hpp"

#include <algorithm>

#include "base/sample_dispatch.hpp"
#include "dsp/rows/cpu_converter.hpp"
#include "dsp/stages/resample/cpu/kernels.hpp"

namespace firth::dsp::cpu {
namespace {

// Each batch gathers the taps' length again, so it is several times as long, but stays in L2.
constexpr std::size_t lengths_per_resampled_batch = 4;
constexpr std::size_t usual_resampled_frames = 1024;

// These channels fill a cache line of the narrowest interleaved samples.
constexpr std::size_t resampled_strip = 32;

// With more taps, adding up a row's lanes takes less time than moving planar samples to panels.
constexpr std::size_t most_taps_for_planar_panels = 128;

template <class Real>
class CpuResampler final : public Resampler {
 public:
  CpuResampler(const Polyphase& filter, const Binding& binding)
      : filter_(&filter),
        executor_(&binding.executor.host()),
        converter_(*executor_, binding.conversion),
        kernels_(select_resample_kernels<Real>(*executor_)),
        taps_(filter.taps.begin(), filter.taps.end()) {}

  Converter& converter() noexcept override { return converter_; }

  void resample(const ResampleTile& tile) override {
    const std::size_t channels = tile.out.channels;
    const Shape shape = shape_of(tile);
    const std::size_t strips = divide_up(channels, shape.channels);
    const std::size_t batches = strips * divide_up(tile.out.frames, shape.outputs);
    const std::size_t cycles = tile.out.frames * channels * filter_->length() / converter_.lanes();
    const std::size_t tasks =
        std::clamp<std::size_t>(cycles / static_cast<std::size_t>(least_task_cycles), 1, batches);
    const std::size_t strands = divide_up(shape.channels, shape.lanes.channels());

    const auto run_task = [&](std::size_t task, std::size_t thread, void* scratch) {
      const Strands<Real> in{static_cast<Real*>(scratch), shape.in_stride, shape.lanes.form};
      const Strands<Real> out{in.data + (strands * in.stride), shape.out_stride, in.form};
      for (std::size_t i = task * batches / tasks; i < (task + 1) * batches / tasks; ++i) {
        const std::size_t channel = i % strips * shape.channels;
        const std::size_t first = i / strips * shape.outputs;
        ResampleTile batch = tile.slice(first, std::min(shape.outputs, tile.out.frames - first));
        batch.out = batch.out.slice_channels(channel, std::min(shape.channels, channels - channel));
        resample_batch(batch, channel, in, out);
        converter_.scatter(out, batch.out, channel, thread);
      }
    };
    executor_->run(tasks, strands * (shape.in_stride + shape.out_stride) * sizeof(Real), run_task);
  }

 private:
  // Of the largest batch.
  struct Shape {
    Lanes lanes;
    std::size_t channels;
    std::size_t outputs;
    std::size_t in_stride;
    std::size_t out_stride;
  };

  [[nodiscard]] Shape shape_of(const ResampleTile& tile) const noexcept {
    const bool is_interleaved = tile.block.is_interleaved() || tile.out.is_interleaved();
    const bool in_panels = 2 * tile.out.channels > converter_.lanes() &&
                           (is_interleaved || filter_->length() <= most_taps_for_planar_panels);
    const Lanes lanes{in_panels ? Form::panel : Form::row, converter_.lanes()};
    const std::size_t frames =
        std::max(usual_resampled_frames, lengths_per_resampled_batch * filter_->length());
    const std::size_t outputs =
        std::min({filter_->ratio.ceiling_of(frames), frames, tile.out.frames});
    const std::size_t inputs = filter_->centre(outputs) + 1 + filter_->length();
    return {lanes, is_interleaved ? std::min(resampled_strip, tile.out.channels) : lanes.channels(),
            outputs, row_stride(inputs * lanes.channels(), sizeof(Real)),
            row_stride(outputs * lanes.channels(), sizeof(Real))};
  }

  // The tile's output has only the channels from `channel` on that are wanted.
  void resample_batch(const ResampleTile& tile, std::size_t channel, Strands<Real> in,
                      Strands<Real> out) const {
    const std::size_t channels = tile.out.channels;
    const std::size_t width = Lanes{in.form, converter_.lanes()}.channels();
    if (channels % width != 0) {
      std::fill_n(in.data + (channels / width * in.stride), tile.frames_reached(*filter_) * width,
                  Real{0});
    }
    tile.for_each_piece(*filter_, [&](std::size_t before, const Samples& piece) {
      converter_.gather(piece.slice_channels(channel, channels), channel,
                        {in.data + (before * width), in.stride, in.form});
    });
    const auto kernel = in.form == Form::panel ? kernels_.panel : kernels_.row;
    for (std::size_t strand = 0; strand < divide_up(channels, width); ++strand) {
      kernel({taps_.data(), filter_->length(), filter_->ratio, tile.first_output, tile.out.frames,
              in.data + (strand * in.stride), out.data + (strand * out.stride)});
    }
  }

  const Polyphase* filter_;
  schedule::CpuExecutor* executor_;
  CpuConverter<Real> converter_;
  ResampleKernels<Real> kernels_;
  std::vector<Real> taps_;
};

}  // namespace

std::unique_ptr<Resampler> make_resampler(const Polyphase& filter, const Binding& binding) {
  return with_real_type(binding.conversion.real,
                        [&]<class Real>(Real) -> std::unique_ptr<Resampler> {
                          return std::make_unique<CpuResampler<Real>>(filter, binding);
                        });
}

}  // namespace firth::dsp::cpu
