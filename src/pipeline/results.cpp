#include "pipeline/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "dsp/design/response.hpp"
#include "firth/job_options.hpp"
#include "firth/words.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"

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
      fmt::format("{}: {}, in {}", what, with_commas(total), list_names(info.channels, channels)));
}

ReportChannel report_channel(const Channel& channel, SampleType output, ChannelCounts counts) {
  const ReportChannel::Scale stored{channel.gain, -channel.gain * channel.baseline};
  return {channel.name, channel.unit, stored,
          is_integer(output) ? stored : ReportChannel::Scale{channel.gain, 0}, counts};
}

// A recording can be a folder, which is then not named either.
os::Path file_name(const os::Path& path) {
  const bool folder = !path.has_filename() || os::status_of(path).kind == os::FileKind::folder;
  return folder ? "FOLDER" : path.filename();
}

std::vector<os::Path> job_paths(const RecordingInfo& info, const Plan& plan,
                                const FilterFileOptions& options) {
  std::vector<os::Path> paths = info.files;
  paths.insert(paths.end(), {plan.output.path, options.taps_file, options.report});
  return paths;
}

// A report is passed on, and a folder may be named after its subject. A warning can name any file
// in the folders of `paths`, or in those around them.
std::vector<std::string> without_folders(std::vector<std::string> warnings,
                                         const std::vector<os::Path>& paths) {
  const auto longest_first = [](const std::string& a, const std::string& b) {
    return a.size() == b.size() ? a < b : a.size() > b.size();
  };
  std::set<std::string, decltype(longest_first)> folders(longest_first);
  for (const os::Path& path : paths) {
    for (os::Path folder = path.parent_path(); folder.has_relative_path();) {
      folders.insert((folder / "").string());
      folder = folder.parent_path();
    }
  }
  for (std::string& warning : warnings) {
    for (const std::string& folder : folders) formats::replace_all(warning, folder, "");
  }
  return warnings;
}

std::string command_without_folders(const JobSummary& summary, FilterFileOptions options) {
  for (const JobOption& option : job_options()) {
    const std::optional<PlainValue> value = option.get(options);
    if (value && option.type == OptionType::path) {
      option.set(options, {std::get<os::Path>(value->content).filename()});
    }
  }
  return "firth " +
         join_words(job_arguments(file_name(summary.input), file_name(summary.output), options));
}

std::vector<SegmentStart> segment_starts(const RecordingInfo& info, const Plan& plan) {
  const std::size_t per_record =
      info.channels[plan.groups.front().channels.front()].frames_per_record;
  std::vector<SegmentStart> starts;
  std::uint64_t frame = 0;
  for (std::size_t i = 0; i < info.segments.size(); ++i) {
    starts.push_back({frame, info.segments[i].onset});
    const std::uint64_t end = formats::segment_end(info, i).value_or(0);
    frame += divide_up((end - info.segments[i].first_record) * per_record, plan.output.decimate);
  }
  return starts;
}

}  // namespace

void add_warnings(const Routes& routes, JobSummary& summary) {
  for (const RouteFilter& filter : routes.filters) {
    for (const std::string& warning : filter.stage->warnings()) {
      if (std::ranges::count(summary.warnings, warning) == 0) summary.warnings.push_back(warning);
    }
  }
}

std::vector<ChannelSummary> summarise_channels(const RecordingInfo& info, const Plan& plan,
                                               const Routes& routes) {
  std::vector<ChannelSummary> all;
  for (const Channel& channel : info.channels) all.push_back({channel.name, Treatment::left_out});
  for (const formats::OutputChannel& each : plan.output.channels) {
    all[each.source].treatment = each.filtered ? Treatment::filtered : Treatment::copied;
    all[each.source].referenced = plan.referenced[each.source];
  }
  for (const Route& route : routes.all) {
    std::vector<ChannelSummary*> channels;
    for (const std::size_t index : route.sources) channels.push_back(&all[index]);
    route.stage->add_counts(channels);
  }
  return all;
}

// What a stage clips is beyond narrower storage too, so the writer has counted it again.
void add_writer_counts(const Plan& plan, const formats::Writer& writer,
                       std::span<ChannelSummary> channels) {
  for (std::size_t column = 0; column < plan.output.channels.size(); ++column) {
    std::uint64_t& clipped = channels[plan.output.channels[column].source].counts.clipped;
    clipped = std::max(clipped, writer.clipped(column));
  }
}

void add_results(const RecordingInfo& info, const Plan& plan, const Routes& routes,
                 const formats::Writer& writer, JobSummary& summary) {
  for (const RouteFilter& filter : routes.filters) {
    if (filter.group < summary.filters.size()) continue;
    summary.filters.push_back(
        summarise_filter(plan.groups[filter.group], filter.stage->fir(), summary.phase));
  }
  summary.segment_starts = segment_starts(info, plan);
  summary.channels = summarise_channels(info, plan, routes);
  add_writer_counts(plan, writer, summary.channels);

  warn_of(info, summary, "samples clipped at the limits of the output type",
          [](const ChannelSummary& channel) { return channel.counts.clipped; });
  warn_of(info, summary, "samples of the input that are missing or not finite",
          [](const ChannelSummary& channel) { return channel.missing; });
  const bool as_zero = !writer.shape().missing && is_integer(routes.all.front().output_type);
  warn_of(info, summary,
          as_zero ? "results that were not finite, written as 0"
                  : "results that a missing sample reaches, written as missing",
          [](const ChannelSummary& channel) { return channel.counts.not_finite; });
  warn_of(info, summary, "trigger changes too close together to survive decimation",
          [](const ChannelSummary& channel) { return channel.lost_changes; });
}

Report make_report(const RecordingInfo& info, const Plan& plan, const Routes& routes,
                   const FilterFileOptions& options, const JobSummary& summary) {
  Report report{.input = info.files.front().filename().string(),
                .output = file_name(plan.output.path).string(),
                .taps_file = options.taps_file.filename().string(),
                .phase = summary.phase,
                .minimum_phase = options.design.minimum_phase,
                .pad = pad_of(options, info),
                .decimate = options.decimate,
                .align_adc = options.align_adc,
                .warnings = without_folders(summary.warnings, job_paths(info, plan, options))};
  for (std::size_t i = 0; i < routes.filters.size(); ++i) {
    const RouteFilter& filter = routes.filters[i];
    const FilterGroup& group = plan.groups[filter.group];
    const FilterStage::Watch& seen = filter.stage->watched();
    std::vector<ReportChannel> channels;
    for (const std::size_t index : routes.all[i].sources) {
      channels.push_back(report_channel(info.channels[index], routes.all[i].output_type,
                                        summary.channels[index].counts));
    }
    report.groups.push_back({group.rate, group.taps, group.design, std::move(channels), seen.input,
                             seen.output,
                             std::string(filter.reference ? name_of(*filter.reference) : "")});
  }
  for (const ChannelSummary& channel : summary.channels) {
    if (channel.treatment == Treatment::copied) report.copied_channels.push_back(channel.name);
  }
  const FilterSummary& first = summary.filters.front();
  report.facts = {{"Format", info.format},
                  {"Device", first.device},
                  {"Precision", first.precision == Precision::float64 ? "float64" : "float32"}};
  report.facts.emplace_back("Command", command_without_folders(summary, options));
  if (summary.segments > 1) {
    report.facts.emplace_back("Segments", fmt::format("{}, filtered apart", summary.segments));
  }
  return report;
}

}  // namespace firth::pipeline
