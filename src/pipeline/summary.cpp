#include "pipeline/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "dsp/design/response.hpp"
#include "pipeline/selection.hpp"

namespace firth::pipeline {
namespace {

double delay_of(std::span<const double> taps) {
  constexpr double digits = 1000;  // So that symmetric taps give exactly their middle.
  return std::round(dsp::energy_centre(taps) * digits) / digits;
}

FilterSummary summarise_filter(const FilterGroup& group, const Fir& fir, Phase phase) {
  const std::size_t length = group.aligned_taps.length();
  const auto added_by_alignment = static_cast<double>(length - group.taps.length());
  return {.channels = group.channels,
          .rate = group.rate,
          .taps = length,
          .delay = delay_of(group.taps.filter()) + (added_by_alignment / 2),
          .delay_removed = phase == Phase::zero ? (length - 1) / 2 : 0,
          .device = fir.device(),
          .precision = fir.precision(),
          .placement = fir.explain()};
}

// Warns with the total of a count and the channels that have any.
template <class Count>
void warn_of(const RecordingInfo& info, JobSummary& summary, std::string_view what,
             const Count& count_of) {
  std::uint64_t total = 0;
  std::vector<std::size_t> channels;
  for (std::size_t index = 0; index < summary.channels.size(); ++index) {
    const std::uint64_t count = count_of(summary.channels[index]);
    total += count;
    if (count > 0) channels.push_back(index);
  }
  if (total == 0) return;
  summary.warnings.push_back(
      fmt::format("{}: {}, in {}", what, with_commas(total), list_names(info, channels)));
}

ReportChannel report_channel(const Channel& channel, SampleType output, ChannelCounts counts) {
  const ReportChannel::Scale stored{channel.gain, -channel.gain * channel.baseline};
  return {channel.name, channel.unit, stored,
          is_integer(output) ? stored : ReportChannel::Scale{channel.gain, 0}, counts};
}

}  // namespace

void add_warnings(const FilterStage& stage, JobSummary& summary) {
  for (const std::string& warning : stage.warnings()) {
    if (std::ranges::count(summary.warnings, warning) == 0) summary.warnings.push_back(warning);
  }
}

void add_results(const RecordingInfo& info, const Plan& plan, const Routes& routes,
                 const formats::Writer& writer, JobSummary& summary) {
  for (std::size_t i = 0; i < plan.groups.size(); ++i) {
    summary.filters.push_back(
        summarise_filter(plan.groups[i], routes.filters[i]->fir(), summary.phase));
    add_warnings(*routes.filters[i], summary);
  }
  for (const Channel& channel : info.channels) {
    summary.channels.push_back({channel.name, Treatment::left_out});
  }
  for (const auto& [index, filtered, note] : plan.output.channels) {
    summary.channels[index].treatment = filtered ? Treatment::filtered : Treatment::copied;
  }
  for (const Route& route : routes.all) {
    std::vector<ChannelSummary*> channels;
    for (const std::size_t index : route.sources) channels.push_back(&summary.channels[index]);
    route.stage->add_counts(channels);
  }
  // What a stage clips is beyond narrower storage too, so the writer has counted it again.
  for (std::size_t column = 0; column < plan.output.channels.size(); ++column) {
    std::uint64_t& clipped = summary.channels[plan.output.channels[column].source].counts.clipped;
    clipped = std::max(clipped, writer.clipped(column));
  }

  warn_of(info, summary, "samples clipped at the limits of the output type",
          [](const ChannelSummary& channel) { return channel.counts.clipped; });
  warn_of(info, summary,
          writer.shape().missing ? "results that a missing sample reaches, written as missing"
                                 : "results that were not finite, written as 0",
          [](const ChannelSummary& channel) { return channel.counts.not_finite; });
  warn_of(info, summary, "trigger changes too close together to survive decimation",
          [](const ChannelSummary& channel) { return channel.lost_changes; });
}

Report make_report(const RecordingInfo& info, const Plan& plan, const Routes& routes,
                   const FilterFileOptions& options, const JobSummary& summary) {
  Report report{.input = info.files.front().filename().string(),
                .output = plan.output.path.filename().string(),
                .taps_file = options.taps_file.filename().string(),
                .phase = summary.phase,
                .minimum_phase = options.design.minimum_phase,
                .pad = options.pad.value_or(Pad::reflect),
                .decimate = options.decimate,
                .align_adc = options.align_adc,
                .reference = reference_name(options),
                .warnings = summary.warnings};
  for (std::size_t i = 0; i < plan.groups.size(); ++i) {
    const FilterGroup& group = plan.groups[i];
    const FilterStage::Watch& seen = routes.filters[i]->watched();
    std::vector<ReportChannel> channels;
    for (const std::size_t index : group.channels) {
      channels.push_back(report_channel(info.channels[index], routes.all[i].output_type,
                                        summary.channels[index].counts));
    }
    report.groups.push_back(
        {group.rate, group.taps, group.design, std::move(channels), seen.input, seen.output});
  }
  for (const ChannelSummary& channel : summary.channels) {
    if (channel.treatment == Treatment::copied) report.copied_channels.push_back(channel.name);
  }
  const FilterSummary& first = summary.filters.front();
  report.facts = {{"Format", info.format},
                  {"Device", first.device},
                  {"Precision", first.precision == Precision::float64 ? "float64" : "float32"}};
  if (summary.segments > 1) {
    report.facts.emplace_back("Segments", fmt::format("{}, filtered apart", summary.segments));
  }
  return report;
}

}  // namespace firth::pipeline
