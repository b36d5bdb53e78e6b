#include "firth/summaries.hpp"

#include <algorithm>
#include <array>

#include "firth/job_options.hpp"
#include "pipeline/plain.hpp"

namespace firth {
namespace {

using pipeline::ObjectMaker;
using pipeline::plain;
using pipeline::plain_list;

PlainValue plain_candidate(const Candidate& candidate) {
  return ObjectMaker()
      .add("devices", candidate.devices)
      .add("predicted_seconds", candidate.predicted_seconds)
      .add("chosen", candidate.chosen)
      .done();
}

PlainValue plain_share(const DeviceShare& share) {
  return ObjectMaker()
      .add("device", share.device)
      .add("share", share.share)
      .add("seconds", share.seconds)
      .add("failed", share.failed)
      .done();
}

PlainValue plain_filter(const FilterSummary& filter) {
  return ObjectMaker()
      .add("step", filter.step)
      .add("rate", filter.rate)
      .add("taps", filter.taps)
      .add("sections", filter.sections)
      .add("delay", filter.delay)
      .add("delay_removed", filter.delay_removed)
      .add("device", filter.device)
      .add("precision", filter.precision == Precision::float64 ? "float64" : "float32")
      .add("placement", to_plain(filter.placement))
      .add("channels", filter.channels)
      .done();
}

PlainValue plain_channel_summary(const ChannelSummary& channel) {
  constexpr std::array treatments = {"filtered", "copied", "left_out"};
  return ObjectMaker()
      .add("name", channel.name)
      .add("treatment", treatments[static_cast<std::size_t>(channel.treatment)])
      .add("referenced", channel.referenced)
      .add("bad", channel.bad ? plain(name_of(*channel.bad)) : PlainValue{})
      .add("interpolated", channel.interpolated)
      .add("clipped", channel.counts.clipped)
      .add("missing", channel.missing)
      .add("not_finite", channel.counts.not_finite)
      .add("lost_changes", channel.lost_changes)
      .done();
}

PlainValue plain_segment_start(const SegmentStart& start) {
  return ObjectMaker().add("frame", start.frame).add("onset", start.onset).done();
}

PlainValue plain_segment(const Segment& segment) {
  return ObjectMaker().add("first_record", segment.first_record).add("onset", segment.onset).done();
}

PlainValue plain_event(const StreamEvent& event) {
  return ObjectMaker()
      .add("onset", event.onset)
      .add("duration", event.duration)
      .add("text", event.text)
      .done();
}

}  // namespace

PlainValue to_plain(const Explanation& placement) {
  return ObjectMaker()
      .add("candidates", plain_list(placement.candidates, plain_candidate))
      .add("reason", placement.reason)
      .add("shares", plain_list(placement.shares, plain_share))
      .done();
}

PlainValue to_plain(const JobSummary& summary, const FilterFileOptions& options) {
  const std::vector<JobStep> steps = outputs_of({}, options).front().steps;
  constexpr std::array phases = {"causal", "zero", "filtfilt"};
  const char* const phase = phases.at(static_cast<std::size_t>(summary.phase));
  const std::size_t first_step = summary.filters.empty() ? 0 : summary.filters.front().step;
  std::size_t decimate = 1;
  for (const Step& step : steps) decimate *= step.decimate;
  PlainList also;
  for (std::size_t i = 0; i < summary.also.size(); ++i) {
    also.push_back(to_plain(summary.also[i], with_outputs(options, {&options.also.at(i), 1})));
  }
  return ObjectMaker()
      .add("input", summary.input)
      .add("output", summary.output)
      .add("format", summary.format)
      .add("files", summary.files)
      .add("description", summary.description)
      .add("arguments", job_arguments(summary.input, summary.output, options))
      .add("options", PlainValue{job_keywords(options)})
      .add("phase", !steps.empty() && steps[first_step].design.minimum_phase ? "minimum" : phase)
      .add("decimate", decimate)
      .add("segments", summary.segments)
      .add("segment_starts", plain_list(summary.segment_starts, plain_segment_start))
      .add("passes", summary.passes)
      .add("samples", summary.samples)
      .add("seconds", summary.seconds)
      .add("clipped", summary.clipped())
      .add("warnings", summary.warnings)
      .add("filters", plain_list(summary.filters, plain_filter))
      .add("channels", plain_list(summary.channels, plain_channel_summary))
      .add("also", PlainValue{std::move(also)})
      .done();
}

PlainValue to_plain(std::span<const FileResult> results, const FilterFileOptions& options) {
  static constexpr std::array outcomes = {"done", "skipped", "failed"};
  ObjectMaker all;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    const auto count =
        std::ranges::count(results, static_cast<FileOutcome>(i), &FileResult::outcome);
    all.add(outcomes[i], static_cast<std::uint64_t>(count));
  }
  const auto plain_result = [&](const FileResult& result) {
    return ObjectMaker()
        .add("input", result.input)
        .add("output", result.output.empty() ? PlainValue{} : plain(result.output))
        .add("outcome", outcomes[static_cast<std::size_t>(result.outcome)])
        .add("reason", result.summary ? PlainValue{} : plain(result.reason))
        .add("summary", result.summary ? to_plain(*result.summary, options) : PlainValue{})
        .done();
  };
  return all.add("results", plain_list(results, plain_result)).done();
}

PlainValue to_plain(std::span<const FoundFile> files) {
  const auto plain_file = [](const FoundFile& file) {
    constexpr std::array kinds = {"recording", "other", "unreadable"};
    return ObjectMaker()
        .add("path", file.path)
        .add("kind", kinds.at(static_cast<std::size_t>(file.kind)))
        .add("reason", file.reason)
        .add("format", file.format)
        .add("channels", file.channels)
        .add("rates", file.rates)
        .add("seconds", file.seconds)
        .add("events", file.events)
        .add("bad_channels", file.bad_channels)
        .done();
  };
  return ObjectMaker().add("recordings", plain_list(files, plain_file)).done();
}

PlainValue to_plain(const Channel& channel, std::uint64_t records) {
  const std::optional<Position>& at = channel.position;
  return ObjectMaker()
      .add("name", channel.name)
      .add("kind", name_of(channel.kind))
      .add("type", name_of(channel.type))
      .add("bad", channel.bad)
      .add("rate", channel.rate)
      .add("frames", records * channel.frames_per_record)
      .add("unit", channel.unit)
      .add("gain", channel.gain)
      .add("baseline", channel.baseline)
      .add("position", at ? plain(std::array{at->x, at->y, at->z}) : PlainValue{})
      .add("shank", channel.shank)
      .add("adc_delay", channel.adc_delay)
      .done();
}

PlainValue to_plain(const RecordingInfo& info) {
  const std::uint64_t records = info.records.value_or(0);
  const auto with_length = [&](const Channel& channel) { return to_plain(channel, records); };
  return ObjectMaker()
      .add("format", info.format)
      .add("files", info.files)
      .add("streams", info.streams)
      .add("stream", info.stream)
      .add("dtype", name_of(info.type))
      .add("records", records)
      .add("seconds", recorded_seconds(info))
      .add("segments", plain_list(info.segments, plain_segment))
      .add("events", plain_list(info.events, plain_event))
      .add("warnings", info.warnings)
      .add("channels", plain_list(info.channels, with_length))
      .done();
}

std::optional<double> recorded_seconds(const RecordingInfo& info) {
  for (const Channel& channel : info.channels) {
    if (channel.rate && info.records) {
      return static_cast<double>(*info.records * channel.frames_per_record) / *channel.rate;
    }
  }
  return std::nullopt;
}

}  // namespace firth
