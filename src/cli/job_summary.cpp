#include "job_summary.hpp"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "explanation.hpp"
#include "figures.hpp"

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

std::uint64_t total_clipped(const JobSummary& summary) {
  std::uint64_t total = 0;
  for (const ChannelSummary& channel : summary.channels) total += channel.counts.clipped;
  return total;
}

std::string delay_text(const FilterSummary& filter, Phase phase) {
  std::string text = fmt::format("delay {} samples", filter.delay);
  if (filter.rate) {
    const double seconds = filter.delay / *filter.rate;
    text += seconds < 10 ? fmt::format(" ({:.4g} ms)", 1000 * seconds)
                         : fmt::format(" ({})", duration_text(seconds));
  }
  if (phase == Phase::causal) return text;
  const double left = filter.delay - static_cast<double>(filter.delay_removed);
  if (left == 0) return text + " removed";
  return text + (left == 0.5 ? " removed but for half a sample"
                             : fmt::format(", of which {} removed", filter.delay_removed));
}

std::string filter_text(const FilterSummary& filter, Phase phase) {
  return fmt::format("{} on {}{}; {}", filter.taps, counted(filter.channels.size(), "channel"),
                     filter.rate ? fmt::format(" at {:.9g} Hz", *filter.rate) : "",
                     delay_text(filter, phase));
}

Json filter_json(const FilterSummary& filter) {
  return {{"rate", filter.rate ? Json(*filter.rate) : Json()},
          {"taps", filter.taps},
          {"delay", filter.delay},
          {"delay_removed", filter.delay_removed},
          {"device", filter.device},
          {"precision", precision_name(filter.precision)},
          {"placement", explanation_json(filter.placement)},
          {"channels", filter.channels}};
}

Json channel_json(const ChannelSummary& channel) {
  constexpr std::array treatments = {"filtered", "copied", "left_out"};
  return {{"name", channel.name},
          {"treatment", treatments[static_cast<std::size_t>(channel.treatment)]},
          {"clipped", channel.counts.clipped},
          {"not_finite", channel.counts.not_finite},
          {"lost_changes", channel.lost_changes}};
}

Json summary_json(const std::string& in, const FilterFileOptions& options,
                  const JobSummary& summary) {
  Json filters = Json::array();
  for (const FilterSummary& filter : summary.filters) filters.push_back(filter_json(filter));
  Json channels = Json::array();
  for (const ChannelSummary& channel : summary.channels) channels.push_back(channel_json(channel));
  const char* const phase = summary.phase == Phase::zero ? "zero" : "causal";

  return {{"input", in},
          {"format", summary.format},
          {"files", file_names(summary)},
          {"description", summary.description},
          {"phase", options.design.minimum_phase ? "minimum" : phase},
          {"decimate", options.decimate},
          {"segments", summary.segments},
          {"passes", summary.passes},
          {"samples", summary.samples},
          {"seconds", summary.seconds},
          {"clipped", total_clipped(summary)},
          {"warnings", summary.warnings},
          {"filters", filters},
          {"channels", channels}};
}

std::vector<std::string> inputs_with(std::span<const FileResult> results, FileOutcome outcome) {
  std::vector<std::string> names;
  for (const FileResult& result : results) {
    if (result.outcome == outcome) names.push_back(result.input.string());
  }
  return names;
}

}  // namespace

std::string summary_text(const std::string& in, const JobSummary& summary) {
  std::string text =
      fmt::format("{} ({}) -> {}\n", in, summary.format, name_list(file_names(summary)));
  text += summary_line("filter", summary.description);
  for (const FilterSummary& filter : summary.filters) {
    text += summary_line("taps", filter_text(filter, summary.phase));
  }
  if (summary.segments > 1) {
    text += summary_line("gaps", counted(summary.segments, "segment") + ", filtered apart");
  }
  if (const auto names = names_of(summary, Treatment::copied); !names.empty()) {
    text += summary_line("copied", name_list(names));
  }
  if (const auto names = names_of(summary, Treatment::left_out); !names.empty()) {
    text += summary_line("left out", name_list(names));
  }
  const std::uint64_t clipped = total_clipped(summary);
  text += summary_line("clipped", clipped == 0 ? "none" : counted(clipped, "sample"));
  const FilterSummary& first = summary.filters.front();
  text +=
      summary_line("device", fmt::format("{}, {}", first.device, precision_name(first.precision)));
  const auto samples = static_cast<double>(summary.samples);
  return text +
         summary_line("speed", fmt::format("{} samples in {}: {} samples/s{}", with_prefix(samples),
                                           duration_text(summary.seconds),
                                           with_prefix(samples / summary.seconds),
                                           summary.passes > 1 ? ", in two passes" : ""));
}

void print_summary_json(const std::string& in, const FilterFileOptions& options,
                        const JobSummary& summary) {
  print_json(summary_json(in, options, summary));
}

std::string totals_text(std::span<const FileResult> results) {
  const std::vector<std::string> failed = inputs_with(results, FileOutcome::failed);
  return fmt::format("{} done, {} skipped, {} failed{}{}\n",
                     inputs_with(results, FileOutcome::done).size(),
                     inputs_with(results, FileOutcome::skipped).size(), failed.size(),
                     failed.empty() ? "" : ": ", name_list(failed));
}

void print_results_json(const FilterFileOptions& options, std::span<const FileResult> results) {
  constexpr std::array outcomes = {"done", "skipped", "failed"};
  Json object;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    object[outcomes[i]] = inputs_with(results, static_cast<FileOutcome>(i)).size();
  }
  Json& list = object["results"] = Json::array();
  for (const FileResult& result : results) {
    const std::string in = result.input.string();
    list.push_back(
        {{"input", in},
         {"output", result.output.string()},
         {"outcome", outcomes[static_cast<std::size_t>(result.outcome)]},
         {"reason", result.summary ? Json() : Json(result.reason)},
         {"summary", result.summary ? summary_json(in, options, *result.summary) : Json()}});
  }
  print_json(object);
}

}  // namespace firth::cli
