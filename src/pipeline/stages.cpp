#include "pipeline/stages.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/copy_samples.hpp"
#include "dsp/rows/conversion.hpp"
#include "firth/trigger.hpp"
#include "pipeline/scans.hpp"

namespace firth::pipeline {
namespace {

class CopyStage final : public Stage {
 public:
  CopyStage(std::size_t step, ThreadPool& pool) : step_(step), pool_(pool) {}

  std::size_t process(ConstView in, View out) override {
    const std::size_t skipped = std::min((step_ - offset_) % step_, in.frames);
    ConstView kept = in.slice_frames(skipped, divide_up(in.frames - skipped, step_));
    kept.frame_stride *= static_cast<std::ptrdiff_t>(step_);
    copy_samples(kept, out.slice_frames(0, kept.frames), pool_);
    offset_ = (offset_ + in.frames) % step_;
    return kept.frames;
  }

  std::size_t finish(View /*out*/) override {
    offset_ = 0;
    return 0;
  }

 private:
  std::size_t step_;
  std::size_t offset_ = 0;  // Of the next frame, from the last one that was kept.
  ThreadPool& pool_;
};

class TriggerStage final : public Stage {
 public:
  TriggerStage(std::size_t channels, std::size_t factor) : decimator_(channels, factor) {}

  std::size_t process(ConstView in, View out) override { return decimator_.process(in, out); }
  std::size_t finish(View out) override { return decimator_.finish(out); }

  void add_counts(std::span<ChannelSummary* const> summaries) const override {
    const std::vector<std::uint64_t> lost = decimator_.lost_changes();
    for (std::size_t i = 0; i < lost.size(); ++i) summaries[i]->lost_changes = lost[i];
  }

 private:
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

std::unique_ptr<Stage> make_copy_stage(std::size_t step, ThreadPool& pool) {
  return std::make_unique<CopyStage>(step, pool);
}

std::unique_ptr<Stage> make_trigger_stage(std::size_t channels, std::size_t factor) {
  return std::make_unique<TriggerStage>(channels, factor);
}

std::unique_ptr<Stage> make_chain(std::unique_ptr<Stage> first, SampleType type,
                                  std::unique_ptr<Stage> second) {
  return std::make_unique<ChainStage>(std::move(first), type, std::move(second));
}

FilterStage::FilterStage(const Taps& taps, const FirOptions& options, ThreadPool& pool)
    : fir_(taps, options),
      pool_(pool),
      missing_inputs_(options.channels),
      missing_outputs_(options.channels) {}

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
}

ConstView FilterStage::with_missing_as_nan(ConstView in) {
  if (!missing_ || in.type != SampleType::int16) return in;
  return missing_as_nan(in, *missing_, converted_);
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
  const ConstView results = out.slice_frames(0, filtered.frames);
  if (has_missing_) count_not_finite(results, missing_outputs_, pool_);
  if (watch_) watch_->output.add(with_missing_as_nan(results));
  return filtered.frames;
}

std::size_t FilterStage::process(ConstView in, View out) {
  in = offset_binary_ ? offset_binary_as_signed(in, converted_) : with_missing_as_nan(in);
  if (count_not_finite(in, missing_inputs_, pool_)) has_missing_ = true;
  if (watch_) watch_->input.add(in);
  const View filtered = filter_target(out, fir_.output_frames(in.frames));
  fir_.process(in, filtered);
  return deliver(filtered, out);
}

std::size_t FilterStage::finish(View out) {
  const View filtered = filter_target(out, fir_.tail_frames());
  fir_.finish(filtered);
  deliver(filtered, out);
  if (watch_) {
    watch_->input.end_segment();
    watch_->output.end_segment();
  }
  return filtered.frames;
}

void FilterStage::add_counts(std::span<ChannelSummary* const> summaries) const {
  const std::vector<ChannelCounts> counts = reference_ ? reference_->counts() : fir_.counts();
  for (std::size_t i = 0; i < counts.size(); ++i) {
    summaries[i]->missing = missing_inputs_[i];
    summaries[i]->counts = {counts[i].clipped, std::max(counts[i].not_finite, missing_outputs_[i])};
  }
}

}  // namespace firth::pipeline
