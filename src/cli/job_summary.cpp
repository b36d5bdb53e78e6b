#include "job_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "figures.hpp"
#include "firth/job_options.hpp"
#include "firth/words.hpp"

namespace firth::cli {
namespace {

std::string_view precision_name(Precision precision) {
  return precision == Precision::float64 ? "float64" : "float32";
}

std::vector<std::string> names_of(const JobSummary& summary, Treatment treatment) {
  std::vector<std::string> names;
  for (const ChannelSummary& channel : summary.channels) {
    if (channel.treatment == treatment) names.push_back(channel.name);
  }
  return names;
}

std::vector<std::string> file_names(const JobSummary& summary) {
  std::vector<std::string> names;
  for (const std::filesystem::path& file : summary.files) names.push_back(file.string());
  return names;
}

std::string delay_text(const FilterSummary& filter) {
  if (filter.sections > 0 && filter.phase != Phase::causal) return "no delay";
  std::string text = fmt::format("delay {} samples", filter.delay);
  if (filter.rate) {
    const double seconds = filter.delay / *filter.rate;
    text += seconds < 10 ? fmt::format(" ({:.4g} ms)", 1000 * seconds)
                         : fmt::format(" ({})", duration_text(seconds));
  }
  if (filter.phase == Phase::causal) return text;
  const double left = filter.delay - static_cast<double>(filter.delay_removed);
  if (left == 0) return text + " removed";
  return text + (left == 0.5 ? " removed but for half a sample"
                             : fmt::format(", of which {} removed", filter.delay_removed));
}

std::string filter_text(const FilterSummary& filter) {
  return fmt::format("{} on {}{}; {}", std::max(filter.taps, filter.sections),
                     counted(filter.channels.size(), "channel"),
                     filter.rate ? fmt::format(" at {:.9g} Hz", *filter.rate) : "",
                     delay_text(filter));
}

std::string gaps_text(const JobSummary& summary) {
  std::vector<std::string> starts;
  for (const SegmentStart& start : summary.segment_starts) {
    starts.push_back(fmt::format("{:.9g} s at frame {}", start.onset, start.frame));
  }
  return fmt::format("{}, filtered apart: {}", counted(summary.segments, "segment"),
                     name_list(starts));
}

std::string output_text(const JobSummary& summary) {
  std::string text = summary.description.empty() ? "" : summary_line("filter", summary.description);
  for (const FilterSummary& filter : summary.filters) {
    if (filter.sections > 0) text += summary_line("sections", filter_text(filter));
    if (filter.taps > 1) text += summary_line("taps", filter_text(filter));
  }
  if (summary.segments > 1) {
    text += summary_line("gaps", gaps_text(summary));
  }
  if (const auto count = std::ranges::count(summary.channels, true, &ChannelSummary::referenced);
      count > 0) {
    text += summary_line("reference", "over " + counted(count, "channel"));
  }
  if (const std::string bad = summary.bad_channels(); !bad.empty()) {
    text += summary_line("bad", printable_line(bad));
  }
  if (const auto names = names_of(summary, Treatment::copied); !names.empty()) {
    text += summary_line("copied", name_list(names));
  }
  if (const auto names = names_of(summary, Treatment::left_out); !names.empty()) {
    text += summary_line("left out", name_list(names));
  }
  const std::uint64_t clipped = summary.clipped();
  text += summary_line("clipped", clipped == 0 ? "none" : counted(clipped, "sample"));
  if (summary.filters.empty()) return text;
  const FilterSummary& first = summary.filters.front();
  return text + summary_line("device",
                             fmt::format("{}, {}", first.device, precision_name(first.precision)));
}

}  // namespace

std::string summary_text(const JobSummary& summary, const FilterFileOptions& options) {
  std::string text = fmt::format("{} ({}) -> {}\n", printable_line(summary.input.string()),
                                 summary.format, name_list(file_names(summary)));
  text += summary_line(
      "command", "firth " + join_words(job_arguments(summary.input, summary.output, options)));
  text += output_text(summary);
  for (const JobSummary& other : summary.also) {
    text += summary_line("also", printable_line(other.output.string())) + output_text(other);
  }
  const auto samples = static_cast<double>(summary.samples);
  return text +
         summary_line(
             "speed",
             fmt::format("{} samples in {}: {} samples/s{}", with_prefix(samples),
                         duration_text(summary.seconds), with_prefix(samples / summary.seconds),
                         summary.passes > 1 ? fmt::format(", in {} passes", summary.passes) : ""));
}

}  // namespace firth::cli
