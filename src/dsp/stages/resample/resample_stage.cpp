#include "dsp/stages/resample/resample_stage.hpp"

#include <algorithm>
#include <cmath>

#include "base/hash.hpp"
#include "dsp/rows/history.hpp"
#include "dsp/stages/resample/resampler.hpp"

namespace firth::dsp {
namespace {

// In the operations of schedule::Work.
constexpr double operations_per_resampling_tap = 0.25;

// The outputs whose taps all lie before input frame `end`.
std::uint64_t resampled_before(const Polyphase& filter, std::uint64_t end) noexcept {
  return filter.ratio.ceiling_of(end - std::min<std::uint64_t>(end, filter.reach));
}

// A block is read where it lies, and its last frames then join the history.
class BoundResampler final : public BoundStage {
 public:
  BoundResampler(const Polyphase& filter, Pad pad, const Binding& binding)
      : filter_(&filter),
        pad_(pad),
        resampler_(binding.executor.opencl() != nullptr ? opencl::make_resampler(filter, binding)
                                                        : cpu::make_resampler(filter, binding)),
        converter_(&resampler_->converter()),
        history_(binding.executor, *converter_, filter.length()) {}

  void start_at(std::uint64_t /*output*/) override { history_.clear(); }

  void process(std::uint64_t position, const Samples& in, const Samples& out) override {
    const std::size_t reach = filter_->reach;
    const std::uint64_t end = position + in.frames;
    Samples block = in;
    if (position <= reach) {
      const std::size_t count = std::min<std::size_t>(in.frames, reach + 1 - position);
      history_.append(in.slice_frames(0, count));
      if (end <= reach) return;
      pad_start(reach + 1);
      block = in.last_frames(in.frames - count);
    }
    write_last(end, block, out);
    history_.append(block);
  }

  void finish(std::uint64_t frames, const Samples& out) override {
    if (out.frames == 0) return;
    const std::size_t reach = filter_->reach;
    if (frames <= reach) pad_start(frames);
    const Samples padding = history_.extend(reach);
    const std::size_t last = std::min<std::uint64_t>(frames, reach + 1);
    converter_->pad(history_.frames().last_frames(last + reach).slice_frames(0, last), End::finish,
                    pad_, padding);
    write_last(frames + reach, {}, out);
  }

  void save(std::uint64_t /*position*/, std::vector<double>& state) override {
    converter_->save(history_.kept(), state);
  }

  void restore(std::uint64_t /*position*/, std::span<const double>& state) override {
    converter_->restore(state, history_.kept());
  }

  void collect_counts(std::span<ChannelCounts> totals) override {
    converter_->collect_counts(totals);
  }

 private:
  // The history holds the whole signal so far, after zeros. The padding replaces those.
  void pad_start(std::size_t frames) {
    const Samples padded = history_.frames().last_frames(filter_->reach + frames);
    converter_->pad(padded.last_frames(frames), End::start, pad_,
                    padded.slice_frames(0, filter_->reach));
  }

  // The signal has come to frame `end`, with the history and then `block`.
  void write_last(std::uint64_t end, const Samples& block, const Samples& out) {
    if (out.frames == 0) return;
    resampler_->resample(
        {history_.frames(), block, end, resampled_before(*filter_, end) - out.frames, out});
  }

  const Polyphase* filter_;
  Pad pad_;
  std::unique_ptr<Resampler> resampler_;
  Converter* converter_;
  History history_;
};

class ResampleStage final : public Stage {
 public:
  ResampleStage(std::size_t channels, Ratio ratio, Pad pad)
      : Stage(channels, channels), filter_(ratio), pad_(pad) {}

  [[nodiscard]] std::uint64_t outputs_after(std::uint64_t inputs) const noexcept override {
    return resampled_before(filter_, inputs);
  }

  [[nodiscard]] std::uint64_t outputs_in_all(std::uint64_t inputs) const noexcept override {
    return filter_.ratio.ceiling_of(inputs);
  }

  [[nodiscard]] std::uint64_t first_input(std::uint64_t output) const noexcept override {
    const std::uint64_t centre = filter_.centre(output);
    return centre - std::min<std::uint64_t>(centre, filter_.reach);
  }

  [[nodiscard]] std::size_t overlap() const noexcept override { return filter_.length(); }

  [[nodiscard]] double gain() const noexcept override {
    double most = 0;
    for (auto tap = filter_.taps.begin(); tap != filter_.taps.end();) {
      double sum = 0;
      for (std::size_t i = 0; i < filter_.length(); ++i) sum += std::abs(*tap++);
      most = std::max(most, sum);
    }
    return most;
  }

  [[nodiscard]] StageCost cost() const noexcept override {
    const double taps = static_cast<double>(filter_.length()) * filter_.ratio.value();
    const double each = static_cast<double>(in_channels()) *
                        (operations_to_move_a_sample + (taps * operations_per_resampling_tap));
    return {schedule::Regime::direct, each, each};
  }

  [[nodiscard]] std::uint64_t kept_samples() const noexcept override {
    return in_channels() * History::capacity(filter_.length());
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    return hash_values("resample", std::vector<std::uint64_t>{filter_.ratio.up, filter_.ratio.down,
                                                              static_cast<std::uint64_t>(pad_)});
  }

 private:
  [[nodiscard]] std::unique_ptr<BoundStage> make_bound(const Binding& binding) const override {
    return std::make_unique<BoundResampler>(filter_, pad_, binding);
  }

  Polyphase filter_;
  Pad pad_;
};

}  // namespace

StagePointer make_resample_stage(std::size_t channels, Ratio ratio, Pad pad) {
  return std::make_shared<ResampleStage>(channels, ratio, pad);
}

}  // namespace firth::dsp
