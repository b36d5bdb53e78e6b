#include "formats/brainvision/ini.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view vision_comment = "comment";

// From UTF-8, if every letter has a place there.
std::optional<std::string> to_latin1(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto code = static_cast<unsigned char>(text[i]);
    if (code >= 0x80) {
      if ((code != 0xC2 && code != 0xC3) || ++i == text.size()) return std::nullopt;
      code =
          static_cast<unsigned char>((code << 6U) | (static_cast<unsigned char>(text[i]) & 0x3FU));
    }
    result += static_cast<char>(code);
  }
  return result;
}

}  // namespace

VisionIni::VisionIni(std::string name, std::string_view text) : name_(std::move(name)) {
  std::string section;
  for (const std::string_view whole : split(text, '\n')) {
    lines_.emplace_back(whole);
    const std::string_view line = trim(whole);
    if (section == vision_comment || line.starts_with(';')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = lower_case(line.substr(1, line.size() - 2));
      sections_.try_emplace(section);
    } else if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      sections_[section].emplace(lower_case(trim(line.substr(0, equals))), lines_.size() - 1);
    }
  }
}

VisionIni VisionIni::read(const os::Path& path) {
  constexpr std::size_t most_bytes = 32U << 20U;  // Ten markers a second for a day.
  constexpr std::ptrdiff_t most_lines = 1'000'000;
  constexpr std::ptrdiff_t most_commas = 5 * most_lines;
  const std::string text = read_whole(path, most_bytes, "a BrainVision header or marker file");
  std::string title = lower_case(std::string_view(text).substr(0, text.find('\n')).substr(0, 100));
  std::erase(title, ' ');
  if (title.find("brainvision") == std::string::npos) {
    reject(path.string(), "is not a BrainVision file: its first line does not name the format");
  }
  if (std::count(text.begin(), text.end(), '\n') > most_lines ||
      std::count(text.begin(), text.end(), ',') > most_commas) {
    reject(path.string(), fmt::format("has over {} lines or {} fields", with_commas(most_lines),
                                      with_commas(most_commas)));
  }
  return {path.string(), text};
}

std::vector<std::size_t> VisionIni::lines_of(std::string_view section) const {
  std::vector<std::size_t> lines;
  if (const auto found = sections_.find(section); found != sections_.end()) {
    for (const auto& [key, line] : found->second) lines.push_back(line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

std::optional<std::size_t> VisionIni::find(std::string_view section, std::string_view key) const {
  const auto keys = sections_.find(section);
  if (keys == sections_.end()) return std::nullopt;
  const auto entry = keys->second.lower_bound(key);
  if (entry == keys->second.end() || entry->first != key) return std::nullopt;
  return entry->second;
}

std::string_view VisionIni::value(std::size_t line) const {
  const std::string_view text = lines_[line];
  return trim(text.substr(text.find('=') + 1));
}

void VisionIni::set(std::size_t line, std::string_view value) {
  std::string& text = lines_[line];
  text = fmt::format("{}={}{}", text.substr(0, text.find('=')), value,
                     text.ends_with('\r') ? "\r" : "");
}

std::string_view VisionIni::value(std::string_view section, std::string_view key) const {
  const std::optional<std::size_t> line = find(section, key);
  return line ? value(*line) : std::string_view();
}

void VisionIni::set(std::string_view section, std::string_view key, std::string_view value) {
  if (const std::optional<std::size_t> line = find(section, key)) set(*line, value);
}

void VisionIni::link(std::string_view key, const os::Path& file) {
  const std::string name = file.filename().string();
  const bool unicode = lower_case(value(vision_common, "codepage")) == "utf-8";
  const std::optional<std::string> spelt = unicode ? name : to_latin1(name);
  if (!spelt || printable(name) != name || trim(name) != name) {
    throw InvalidArgument(
        fmt::format("{}: this name cannot be written into a {} BrainVision header; choose a "
                    "plainer one",
                    printable(file.string()), unicode ? "UTF-8" : "Latin-1"));
  }
  set(vision_common, key, *spelt);
}

void VisionIni::add_comment(std::string_view text) {
  const std::string end = lines_.front().ends_with('\r') ? "\r" : "";
  lines_.back() += end;
  if (!trim(lines_.back()).empty()) lines_.push_back(end);  // Readers end a table at a blank line.
  if (sections_.try_emplace(std::string(vision_comment)).second)
    lines_.push_back("[Comment]" + end);
  lines_.push_back(std::string(text) + end);
  lines_.emplace_back();
}

std::string VisionIni::text() const {
  return join(lines_, '\n');
}

}  // namespace firth::formats
