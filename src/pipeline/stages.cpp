#include "pipeline/stages.hpp"

#include <limits>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/copy_samples.hpp"
#include "dsp/samples.hpp"
#include "firth/trigger.hpp"

namespace firth::pipeline {
namespace {

class CopyStage final : public Stage {
 public:
  std::size_t process(ConstView in, View out) override {
    copy_samples(in, out.slice_frames(0, in.frames), caller_);
    return in.frames;
  }

 private:
  ThreadPool caller_{1};
};

class TriggerStage final : public Stage {
 public:
  TriggerStage(std::size_t channels, std::size_t factor)
      : fresh_(channels, factor), decimator_(fresh_) {}

  std::size_t process(ConstView in, View out) override { return decimator_.process(in, out); }
  std::size_t finish(View out) override { return decimator_.finish(out); }
  void restart() override { decimator_ = fresh_; }

  void add_counts(std::span<ChannelSummary* const> summaries) const override {
    const std::vector<std::uint64_t> lost = decimator_.lost_changes();
    for (std::size_t i = 0; i < lost.size(); ++i) summaries[i]->lost_changes = lost[i];
  }

 private:
  TriggerDecimator fresh_;
  TriggerDecimator decimator_;
};

class ChainStage final : public Stage {
 public:
  ChainStage(std::unique_ptr<Stage> first, SampleType type, std::unique_ptr<Stage> second)
      : first_(std::move(first)), second_(std::move(second)), type_(type) {}

  std::size_t process(ConstView in, View out) override {
    const View between = room_like(out);
    return second_->process(between.slice_frames(0, first_->process(in, between)), out);
  }

  std::size_t finish(View out) override {
    const View between = room_like(out);
    return second_->process(between.slice_frames(0, first_->finish(between)), out);
  }

  void restart() override {
    first_->restart();
    second_->restart();
  }

  void add_counts(std::span<ChannelSummary* const> summaries) const override {
    first_->add_counts(summaries);
    second_->add_counts(summaries);
  }

 private:
  View room_like(View out) {
    between_.reserve(out.channels * out.frames * size_of(type_));
    return dense_view(between_.data(), type_, out.channels, out.frames, Layout::planar);
  }

  std::unique_ptr<Stage> first_;
  std::unique_ptr<Stage> second_;
  SampleType type_;
  AlignedBuffer between_;
};

}  // namespace

std::unique_ptr<Stage> make_copy_stage() {
  return std::make_unique<CopyStage>();
}

std::unique_ptr<Stage> make_trigger_stage(std::size_t channels, std::size_t factor) {
  return std::make_unique<TriggerStage>(channels, factor);
}

std::unique_ptr<Stage> make_chain(std::unique_ptr<Stage> first, SampleType type,
                                  std::unique_ptr<Stage> second) {
  return std::make_unique<ChainStage>(std::move(first), type, std::move(second));
}

void FilterStage::add_reference(const ReferenceOptions& options, SampleType between) {
  reference_.emplace(options);
  between_type_ = between;
}

void FilterStage::warn_as_for(const Taps& taps, Phase phase) {
  const Fir plain(taps, {.channels = taps.filters(), .phase = phase, .placement = {"cpu"}});
  taps_warnings_.assign(plain.warnings().begin(), plain.warnings().end());
  replaced_warnings_ = fir_.warnings().size();
}

std::vector<std::string> FilterStage::warnings() const {
  std::vector<std::string> all = taps_warnings_;
  const std::span<const std::string> own = fir_.warnings().subspan(replaced_warnings_);
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

void FilterStage::watch(const ExcerptPlan& plan) {
  watch_.emplace(Watch{{plan, Side::input}, {plan, Side::output}});
  watching_ = true;
}

ConstView FilterStage::with_missing_as_nan(ConstView in) {
  if (!missing_ || in.type != SampleType::int16) return in;
  const std::int16_t missing = *missing_;
  floats_.reserve(in.channels * in.frames * sizeof(float));
  auto* to = floats_.as<float>();
  for (std::size_t channel = 0; channel < in.channels; ++channel, to += in.frames) {
    const auto* from = static_cast<const std::int16_t*>(in.at(channel, 0));
    for (std::ptrdiff_t i = 0; i < static_cast<std::ptrdiff_t>(in.frames); ++i) {
      const std::int16_t value = from[i * in.frame_stride];
      to[i] =
          value == missing ? std::numeric_limits<float>::quiet_NaN() : static_cast<float>(value);
    }
  }
  return dense_view(floats_.data(), SampleType::float32, in.channels, in.frames, Layout::planar);
}

// Where the filter writes `frames`: the output itself, or samples of its layout for the
// reference to read.
View FilterStage::filter_target(View out, std::size_t frames) {
  if (!reference_) return out.slice_frames(0, frames);
  if (dsp::Samples::of(out).is_interleaved()) {
    between_.reserve(out.channels * out.frames * size_of(between_type_));
    return dense_view(between_.data(), between_type_, out.channels, frames, Layout::interleaved);
  }
  // An odd number of cache lines, since the reference walks all rows side by side.
  const std::size_t line = cache_line / size_of(between_type_);
  const std::size_t pitch = (divide_up(frames, line) | 1U) * line;
  between_.reserve(out.channels * pitch * size_of(between_type_));
  return dense_view(between_.data(), between_type_, out.channels, pitch, Layout::planar)
      .slice_frames(0, frames);
}

std::size_t FilterStage::deliver(View filtered, View out) {
  if (reference_) reference_->process(filtered, out);
  if (watching_) watch_->output.add(with_missing_as_nan(out.slice_frames(0, filtered.frames)));
  return filtered.frames;
}

std::size_t FilterStage::process(ConstView in, View out) {
  in = with_missing_as_nan(in);
  if (watching_) watch_->input.add(in);
  const View filtered = filter_target(out, fir_.output_frames(in.frames));
  fir_.process(in, filtered);
  return deliver(filtered, out);
}

std::size_t FilterStage::finish(View out) {
  const View filtered = filter_target(out, fir_.tail_frames());
  fir_.finish(filtered);
  deliver(filtered, out);
  if (watching_) {
    watch_->input.end_segment();
    watch_->output.end_segment();
  }
  return filtered.frames;
}

void FilterStage::restart() {
  fir_.reset();
  if (reference_) reference_->reset();
  watching_ = false;
}

void FilterStage::add_counts(std::span<ChannelSummary* const> summaries) const {
  const std::vector<ChannelCounts> counts = reference_ ? reference_->counts() : fir_.counts();
  for (std::size_t i = 0; i < counts.size(); ++i) summaries[i]->counts = counts[i];
}

}  // namespace firth::pipeline
