#include "formats/brainvision/ini.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/limits.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view vision_comment = "comment";

bool is_known_encoding(std::string_view name) {
  try {
    static_cast<void>(decode_text("", name));
    return true;
  } catch (const InvalidArgument&) {
    return false;
  }
}

}  // namespace

VisionIni::VisionIni(std::string name, std::string_view text, std::string_view encoding)
    : name_(std::move(name)) {
  std::string section;
  for (const std::string_view whole : lines_with_ends(text)) {
    if (section == vision_comment) {
      comment_.emplace_back(whole);
      continue;
    }
    lines_.emplace_back(whole);
    const std::string_view line = trim(whole);
    if (line.starts_with(';')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      section = lower_case(line.substr(1, line.size() - 2));
      sections_.try_emplace(section, Section{lines_.size() - 1});
    } else if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      sections_[section].keys.emplace(lower_case(trim(line.substr(0, equals))), lines_.size() - 1);
    }
  }

  // "ANSI" is whichever code page the recording computer had, and so names none.
  const std::string_view stated = value(vision_common, "codepage");
  if (byte_order_mark(text).encoding == utf8_encoding || stated == utf8_encoding) {
    encoding_ = utf8_encoding;
  } else if (!stated.empty() && lower_case(stated) != "ansi" && is_known_encoding(stated)) {
    encoding_ = stated;
  } else {
    encoding_ = encoding.empty() ? windows_1252_encoding : encoding;
  }
}

VisionIni VisionIni::read(const os::Path& path, std::string_view encoding) {
  constexpr std::size_t most_bytes = 32U << 20U;
  constexpr std::size_t longest_title = 100;
  const std::string name = path.string();
  const std::string text = read_whole(path, most_bytes, "a BrainVision header or marker file");
  std::string title = lower_case(
      std::string_view(text).substr(0, std::min(text.find_first_of("\r\n"), longest_title)));
  std::erase(title, ' ');
  if (title.find("brainvision") == std::string::npos) {
    reject(name, "is not a BrainVision file: its first line does not name the format");
  }
  check_count(name, count_lines(text), "lines");
  check_count(name, std::ranges::count(text, ','), "commas", 5 * most_events);
  return {name, text, encoding};
}

std::vector<std::size_t> VisionIni::lines_of(std::string_view section) const {
  std::vector<std::size_t> lines;
  if (const auto found = sections_.find(section); found != sections_.end()) {
    for (const auto& [key, line] : found->second.keys) lines.push_back(line);
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

std::optional<std::size_t> VisionIni::find(std::string_view section, std::string_view key) const {
  const auto found = sections_.find(section);
  if (found == sections_.end()) return std::nullopt;
  const std::string lower = lower_case(key);
  const auto entry = found->second.keys.lower_bound(lower);
  if (entry == found->second.keys.end() || entry->first != lower) return std::nullopt;
  return entry->second;
}

std::string_view VisionIni::value(std::size_t line) const {
  const std::string_view text = lines_[line];
  return trim(text.substr(text.find('=') + 1));
}

void VisionIni::set(std::size_t line, std::string_view value) {
  std::string& text = lines_[line];
  text = fmt::format("{}={}{}", text.substr(0, text.find('=')), value, line_end_of(text));
}

std::string_view VisionIni::value(std::string_view section, std::string_view key) const {
  const std::optional<std::size_t> line = find(section, key);
  return line ? value(*line) : std::string_view();
}

void VisionIni::set(std::string_view section, std::string_view key, std::string_view value) {
  if (const std::optional<std::size_t> line = find(section, key)) set(*line, value);
}

void VisionIni::set_or_add(std::string_view section, std::string_view key, std::string_view value) {
  if (const std::optional<std::size_t> line = find(lower_case(section), key)) {
    set(*line, value);
    return;
  }
  const std::string entry = fmt::format("{}={}{}", key, value, line_end());
  if (const auto found = sections_.find(lower_case(section)); found != sections_.end()) {
    end_line(lines_[found->second.title]);
    lines_[found->second.title] += entry;
  } else {
    // Before the title of another section, so that it takes over no keys.
    lines_[sections_.at(std::string(vision_common)).title].insert(
        0, fmt::format("[{}]{}{}", section, line_end(), entry));
  }
}

std::string VisionIni::decode(std::string_view bytes) const {
  std::string text = decode_field(bytes, encoding_);
  replace_all(text, "\\1", ",");
  return text;
}

std::string VisionIni::encode(std::string_view text) {
  std::string bytes = decode_field(text);
  replace_all(bytes, ",", "\\1");
  return bytes;
}

void VisionIni::set_section(std::string_view section, const std::vector<std::string>& lines) {
  const std::string end(line_end());
  std::string added;
  for (const std::string& line : lines) added += line + end;
  if (const auto found = sections_.find(lower_case(section)); found != sections_.end()) {
    for (const auto& [key, line] : found->second.keys) lines_[line].clear();
    end_line(lines_[found->second.title]);
    lines_[found->second.title] += added;
  } else if (const auto last = sections_.find(vision_comment); last != sections_.end()) {
    lines_[last->second.title].insert(0, fmt::format("[{}]{}{}{}", section, end, added, end));
  } else {
    end_line(lines_.back());
    lines_.back() += fmt::format("{}[{}]{}{}", end, section, end, added);
  }
  *this = VisionIni(name_, text(), encoding_);
}

void VisionIni::link(std::string_view key, const os::Path& file) {
  const std::string name = file.filename().string();
  const std::string bytes = is_ascii(name) ? name : encode_text(name, encoding_);
  if (decode_field(bytes, encoding_) != name || trim(name) != name) {
    throw InvalidArgument(fmt::format(
        "{}: this name cannot be written into a BrainVision header in {}; choose a plainer one",
        decode_line(file.string()), encoding_));
  }
  set(vision_common, key, bytes);
}

std::string_view VisionIni::line_end() const {
  const std::string_view end = line_end_of(lines_.front());
  if (end == "\n") return "\n";
  return end == "\r" ? "\r" : "\r\n";
}

void VisionIni::end_line(std::string& line) const {
  if (line_end_of(line).empty()) line += line_end();
}

void VisionIni::add_comment(const std::vector<std::string>& lines) {
  const std::string end(line_end());
  std::vector<std::string>& last = comment_.empty() ? lines_ : comment_;
  end_line(last.back());
  if (!trim(last.back()).empty()) last.push_back(end);  // Readers end a table at a blank line.
  if (sections_.try_emplace(std::string(vision_comment), Section{lines_.size()}).second) {
    lines_.push_back("[Comment]" + end);
  }
  for (const std::string& line : lines) comment_.push_back(line + end);
}

std::string VisionIni::text() const {
  std::string all;
  for (const std::string& line : lines_) all += line;
  for (const std::string& line : comment_) all += line;
  return all;
}

}  // namespace firth::formats
