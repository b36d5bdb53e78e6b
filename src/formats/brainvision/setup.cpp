#include "formats/brainvision/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/text.hpp"
#include "formats/brainvision/header.hpp"
#include "formats/parsing.hpp"
#include "formats/request.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

using CommentLines = std::vector<std::string>;

constexpr std::string_view amplifier_title = "Channels";
constexpr std::string_view software_title = "S o f t w a r e  F i l t e r s";

// Readers give a recording the widest band of any row. So that a trigger or a temperature does not
// hide what the other channels went through, its row repeats theirs, and ends with this.
constexpr std::string_view unfiltered_remark = "(not applied to this channel)";

struct StatedBand {
  double highpass = 0;
  double lowpass = HUGE_VAL;
  std::string notches;

  void narrow_to(const StatedBand& other) {
    highpass = std::max(highpass, other.highpass);
    lowpass = std::min(lowpass, other.lowpass);
    for (const std::string_view notch : split(other.notches, ',')) {
      const std::vector<std::string_view> known = split(notches, ',');
      if (notch.empty() || std::ranges::find(known, notch) != known.end()) continue;
      notches.append(notches.empty() ? "" : ",").append(notch);
    }
  }
};

// The first `most` words of a line.
std::vector<std::string_view> leading_words(std::string_view line, std::size_t most) {
  constexpr std::string_view blanks = " \t\r\n";
  std::vector<std::string_view> words;
  for (std::size_t at = line.find_first_not_of(blanks);
       at != std::string_view::npos && words.size() < most;) {
    words.push_back(line.substr(at, line.find_first_of(blanks, at) - at));
    at = line.find_first_not_of(blanks, at + words.back().size());
  }
  return words;
}

std::size_t find_title(const CommentLines& lines, std::string_view title) {
  return std::ranges::find_if(lines,
                              [&](std::string_view line) {
                                return line.substr(0, line.size() - line_end_of(line).size()) ==
                                       title;
                              }) -
         lines.begin();
}

// A table whose heading is the first line after `title` that starts with "#" and `first_column`.
class SetupTable {
 public:
  SetupTable(const CommentLines& lines, std::string_view title, std::string_view first_column)
      : lines_(lines), heading_(find_title(lines, title)) {
    const std::vector<std::string_view> start = {"#", first_column};
    while (heading_ < lines.size() && leading_words(lines[heading_], 2) != start) ++heading_;
    for (const std::string_view words : {"Unit", "Low Cutoff [s]", "High Cutoff [s]"}) {
      in_heading_.push_back(exists() && lines[heading_].find(words) != std::string::npos);
    }
  }

  [[nodiscard]] bool exists() const { return heading_ < lines_.size(); }
  [[nodiscard]] bool has_units() const { return in_heading_[0]; }
  [[nodiscard]] std::size_t line_of(std::size_t channel) const { return heading_ + 1 + channel; }

  // What follows a channel's number; empty if it has no row.
  [[nodiscard]] std::string_view row(std::size_t channel) const {
    if (line_of(channel) >= lines_.size()) return {};
    const std::string_view line = trim(lines_[line_of(channel)]);
    const std::string number = std::to_string(channel + 1);
    return line.substr(0, line.find_first_of(" \t")) == number ? line.substr(number.size()) : "";
  }

  // From the three columns of cut-offs, which start with word `first` of `text`.
  [[nodiscard]] StatedBand band(std::string_view text, std::size_t first) const {
    std::vector<std::string_view> words = leading_words(text, first + 3);
    words.resize(first + 3);
    const auto hertz = [&](std::size_t column, double otherwise) {
      const double number = to_number(words[first + column]).value_or(0);
      if (!(number > 0 && std::isfinite(number))) return otherwise;
      return in_heading_[1 + column] ? 1 / (2 * std::numbers::pi * number) : number;
    };
    constexpr std::size_t longest_notches = 1000;
    const std::string_view notches = words[first + 2];
    const bool listed = notches.find_first_not_of("0123456789.,") == std::string_view::npos;
    return {hertz(0, 0), hertz(1, HUGE_VAL),
            std::string(listed && notches.size() <= longest_notches ? notches : "")};
  }

 private:
  const CommentLines& lines_;
  std::size_t heading_;
  std::vector<bool> in_heading_;
};

std::string name_bytes(const VisionIni& header, std::size_t channel) {
  std::string name(channel_fields(header, channel).front());
  replace_all(name, "\\1", ",");
  return name;
}

// What follows the name in a row of the amplifier's table: the physical channel, the resolution,
// perhaps its unit, and the cut-offs.
std::string_view amplifier_settings(const VisionIni& header, const SetupTable& table,
                                    std::size_t channel) {
  const std::string_view row = trim(table.row(channel));
  const std::string name(trim(name_bytes(header, channel)));
  return row.starts_with(name) ? row.substr(name.size()) : "";
}

std::vector<StatedBand> stated_bands(const VisionIni& header, std::size_t channels) {
  const SetupTable amplifier(header.comment(), amplifier_title, "Name");
  const SetupTable software(header.comment(), software_title, "Low");
  std::vector<StatedBand> bands;
  for (std::size_t i = 0; i < channels; ++i) {
    bands.push_back(
        amplifier.band(amplifier_settings(header, amplifier, i), amplifier.has_units() ? 3 : 2));
    if (software.row(i).ends_with(unfiltered_remark)) continue;
    bands.back().narrow_to(software.band(software.row(i), 0));
  }
  return bands;
}

CommentLines software_table(const std::vector<StatedBand>& bands, const OutputRequest& request) {
  const auto takes_no_part = [&](std::size_t i) {
    const Channel& channel = request.channels[i].description;
    return !request.channels[i].filtered &&
           (channel.kind != ChannelKind::signal || channel.type == ChannelType::level);
  };
  std::size_t model =
      std::ranges::find_if(request.channels, &OutputChannel::filtered) - request.channels.begin();
  if (model == bands.size()) model = 0;
  while (model + 1 < bands.size() && takes_no_part(model)) ++model;
  CommentLines lines = {std::string(software_title), std::string(software_title.size(), '='),
                        "#     Low Cutoff [Hz]   High Cutoff [Hz]   Notch [Hz]"};
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const StatedBand& band = bands[takes_no_part(i) ? model : i];
    lines.emplace_back(trim(fmt::format(
        "{:<5} {:<17} {:<18} {:<12} {}", i + 1,
        band.highpass > 0 ? fmt::format("{:.10g}", band.highpass) : "DC",
        std::isfinite(band.lowpass) ? fmt::format("{:.10g}", band.lowpass) : "Off",
        band.notches.empty() ? "Off" : band.notches, takes_no_part(i) ? unfiltered_remark : "")));
  }
  return lines;
}

// Returns where the table was.
std::size_t erase_software_table(CommentLines& lines) {
  const std::size_t title = find_title(lines, software_title);
  std::size_t end = std::min(title + 1, lines.size());
  for (; end < lines.size(); ++end) {
    const std::string_view line = trim(lines[end]);
    if (line.find_first_of("=#0123456789") != 0 && line != "Disabled") break;
  }
  lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(title),
              lines.begin() + static_cast<std::ptrdiff_t>(end));
  return title;
}

// Readers look for the software's table only after one that names the channels.
CommentLines table_of_names(const VisionIni& header, std::size_t channels) {
  CommentLines lines = {std::string(amplifier_title), std::string(amplifier_title.size(), '-'),
                        "#     Name"};
  for (std::size_t i = 0; i < channels; ++i) {
    lines.push_back(fmt::format("{:<5} {}", i + 1, name_bytes(header, i)));
  }
  return lines;
}

}  // namespace

void state_interval(VisionIni& header, double interval) {
  for (std::string& line : header.comment()) {
    const bool rate = line.starts_with("Sampling Rate [Hz]:");
    const std::size_t end = line.find("]:");
    if ((!rate && !line.starts_with("Sampling Interval [")) || end == std::string::npos) continue;
    line = fmt::format("{}]: {:.10g}{}", line.substr(0, end), rate ? 1e6 / interval : interval,
                       line_end_of(line));
  }
}

void state_resolutions(VisionIni& header, const std::vector<std::string>& resolutions) {
  const SetupTable table(header.comment(), amplifier_title, "Name");
  for (std::size_t i = 0; i < resolutions.size(); ++i) {
    const std::vector<std::string_view> words =
        leading_words(amplifier_settings(header, table, i), 2);
    if (resolutions[i].empty() || words.size() < 2 || !to_number(words[1])) continue;
    std::string& line = header.comment()[table.line_of(i)];
    line.replace(words[1].data() - line.data(), words[1].size(), resolutions[i]);
  }
}

std::vector<FilterNote> vision_bands(const VisionIni& header, std::size_t channels) {
  std::vector<FilterNote> notes;
  for (const StatedBand& band : stated_bands(header, channels)) {
    FilterNote& note = notes.emplace_back();
    if (band.highpass > 0) note.highpass = band.highpass;
    if (std::isfinite(band.lowpass)) note.lowpass = band.lowpass;
    for (const std::string_view notch : split(band.notches, ',')) {
      if (const double hertz = to_number(notch).value_or(0); hertz > 0)
        note.notches.push_back(hertz);
    }
  }
  return notes;
}

void state_bands(VisionIni& header, const RecordingInfo& info, const OutputRequest& request) {
  std::vector<StatedBand> bands = stated_bands(header, request.channels.size());
  bool changed = false;
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const OutputChannel& channel = request.channels[i];
    const FilterNote& note = channel.note;
    StatedBand& band = bands[i];
    band.narrow_to({note.highpass.value_or(0), note.lowpass.value_or(HUGE_VAL),
                    fmt::format("{:g}", fmt::join(note.notches, ","))});
    const double nyquist = channel.description.rate.value_or(0) / 2;
    const bool past = channel.filtered && rate_ratio(info, channel).value() < 1 &&
                      std::isfinite(band.lowpass) && band.lowpass > nyquist;
    if (past) band.lowpass = nyquist;
    changed = changed || past || note.highpass || note.lowpass || !note.notches.empty();
  }
  if (!changed) return;

  CommentLines& comment = header.comment();
  const std::size_t place = erase_software_table(comment);
  const SetupTable amplifier(comment, amplifier_title, "Name");
  const bool in_place = amplifier.line_of(0) <= place && place < comment.size();
  if (!amplifier.exists()) header.add_comment(table_of_names(header, bands.size()));
  CommentLines table = software_table(bands, request);
  if (!in_place) return header.add_comment(table);
  for (std::string& line : table) line += header.line_end();
  comment.insert(comment.begin() + static_cast<std::ptrdiff_t>(place), table.begin(), table.end());
}

}  // namespace firth::formats
