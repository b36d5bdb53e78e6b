// firth info FILE
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "command.hpp"
#include "console.hpp"
#include "figures.hpp"
#include "firth/recording.hpp"
#include "raw_options.hpp"

namespace firth::cli {
namespace {

// The time that the samples cover, gaps aside.
std::optional<double> recorded_seconds(const RecordingInfo& info) {
  for (const Channel& channel : info.channels) {
    if (channel.rate) {
      return static_cast<double>(*info.records * channel.frames_per_record) / *channel.rate;
    }
  }
  return std::nullopt;
}

Json or_null(std::optional<double> value) {
  return value ? Json(*value) : Json();
}

Json info_json(const RecordingInfo& info) {
  Json files = Json::array();
  for (const std::filesystem::path& file : info.files) files.push_back(file.string());
  Json segments = Json::array();
  for (const Segment& segment : info.segments) {
    segments.push_back({{"first_record", segment.first_record}, {"onset", segment.onset}});
  }
  Json channels = Json::array();
  for (const Channel& channel : info.channels) {
    channels.push_back({{"name", channel.name},
                        {"kind", name_of(channel.kind)},
                        {"rate", or_null(channel.rate)},
                        {"frames", *info.records * channel.frames_per_record},
                        {"unit", channel.unit},
                        {"gain", channel.gain},
                        {"baseline", channel.baseline},
                        {"adc_delay", or_null(channel.adc_delay)}});
  }
  return {{"format", info.format},
          {"files", files},
          {"dtype", name_of(info.type)},
          {"records", *info.records},
          {"seconds", or_null(recorded_seconds(info))},
          {"segments", segments},
          {"warnings", info.warnings},
          {"channels", channels}};
}

// All of a channel's row but its number and name.
std::string channel_columns(const RecordingInfo& info, const Channel& channel) {
  if (channel.kind == ChannelKind::annotation) return "annotation";
  const bool scaled =
      channel.kind == ChannelKind::signal && (channel.gain != 1 || !channel.unit.empty());
  return fmt::format("{:<10} {:>11} {:>12}  {:<14}", name_of(channel.kind),
                     channel.rate ? fmt::format("{:.9g}", *channel.rate) : "unknown",
                     *info.records * channel.frames_per_record,
                     scaled ? fmt::format("{:.5g} {}", channel.gain, channel.unit) : "");
}

// Neighbours that differ only in name share a row.
std::string channel_table(const RecordingInfo& info) {
  std::string text = fmt::format("\n  {:<9} {:<10} {:>11} {:>12}  {:<14} {}\n", "number", "kind",
                                 "rate (Hz)", "frames", "step", "names");
  for (std::size_t first = 0, end = 0; first < info.channels.size(); first = end) {
    const std::string columns = channel_columns(info, info.channels[first]);
    std::vector<std::string> names;
    for (; end < info.channels.size() && channel_columns(info, info.channels[end]) == columns;
         ++end) {
      names.push_back(info.channels[end].name);
    }
    const std::string numbers =
        names.size() == 1 ? std::to_string(first) : fmt::format("{}-{}", first, end - 1);
    text += summary_line(numbers, fmt::format("{:<51} {}", columns, name_list(names)));
  }
  return text;
}

std::string info_text(const RecordingInfo& info) {
  std::string text = info.files.front().string() + '\n';
  text += summary_line("format", fmt::format("{}, read as {}", info.format, name_of(info.type)));
  text += summary_line("channels", std::to_string(info.channels.size()));
  if (const auto seconds = recorded_seconds(info)) {
    text += summary_line("length", duration_text(*seconds));
  }
  if (info.segments.size() > 1) {
    std::vector<std::string> onsets;
    for (const Segment& segment : info.segments) onsets.push_back(fmt::format("{}", segment.onset));
    text += summary_line(
        "gaps", fmt::format("{}, from {} s", counted(onsets.size(), "segment"), name_list(onsets)));
  }
  return text + channel_table(info);
}

class InfoCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.argument("FILE", file_, "A recording in any format that 'firth filter' reads");
    declare_raw_options(options, raw_);
  }

  ExitStatus run(Style style) override {
    const Recording recording(file_, raw_);
    for (const std::string& warning : recording.info().warnings) print_warning(warning);
    if (style == Style::json) {
      print_json(info_json(recording.info()));
    } else {
      print(info_text(recording.info()));
    }
    return ExitStatus::done;
  }

 private:
  std::string file_;
  RawOptions raw_;
};

}  // namespace

CommandEntry info_command() {
  return {"info", "Show a recording's channels, rates and length", "firth info recording.edf",
          []() -> std::unique_ptr<Command> { return std::make_unique<InfoCommand>(); }};
}

}  // namespace firth::cli
