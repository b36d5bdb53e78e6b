#include "formats/brainvision/text_samples.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "formats/brainvision/header.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view vision_ascii = "ascii infos";
constexpr std::size_t frames_between_marks = 256;
constexpr std::size_t longest_vision_word = 256;

bool is_line_break(char letter) {
  return letter == '\n' || letter == '\r';
}

}  // namespace

VisionText::VisionText(const VisionIni& header, const os::Path& path, const FrameArea& area,
                       const os::WhileWaiting& while_waiting, std::vector<std::string>& warnings)
    : file_(open_regular(path)),
      area_(area),
      point_(header.value(vision_ascii, "DecimalSymbol") == "," ? ',' : '.'),
      skipped_columns_(to_integer(header.value(vision_ascii, "SkipColumns")).value_or(0)) {
  Cursor text(file_, while_waiting);
  for (std::int64_t lines = to_integer(header.value(vision_ascii, "SkipLines")).value_or(0);
       lines > 0 && text.left() > 0;) {
    if (text.take(1) == "\n") --lines;
  }
  area.layout == Layout::planar ? scan_channels(text) : scan_frames(text, warnings);
  if (frames_ == 0) reject(file_.name(), "holds no whole frame");
  const std::int64_t claimed = vision_count(header, "DataPoints");
  if (claimed <= 0 || std::cmp_equal(claimed, frames_)) return;
  warnings.push_back(fmt::format(
      "{}: holds {} frames where DataPoints in its header says {}; those in the file are used",
      file_.name(), with_commas(frames_), with_commas(claimed)));
}

bool VisionText::is_separator(char letter) const noexcept {
  return letter == ' ' || letter == '\t' || letter == ';' || (letter == ',' && point_ != ',');
}

// Returns false at the end of the line, and stays before it.
bool VisionText::next_word(Cursor& text) {
  word_.clear();
  while (text.left() > 0) {
    const char letter = text.take(1).front();
    if (is_line_break(letter)) {
      text.seek(text.position() - 1);
      break;
    }
    if (!is_separator(letter)) {
      word_.push_back(letter == point_ ? '.' : letter);
    } else if (!word_.empty()) {
      break;
    }
    if (word_.size() > longest_vision_word) {
      text.refuse_damaged(text.position(),
                          fmt::format("a value has over {} characters", longest_vision_word));
    }
  }
  return !word_.empty();
}

// Goes to the first value of the next line that has anything. Returns false at the end of the file.
bool VisionText::next_line(Cursor& text) {
  for (; text.left() > 0; text.skip(std::min<std::uint64_t>(text.left(), 1))) {
    const std::uint64_t start = text.position();
    if (!next_word(text)) continue;
    text.seek(start);
    for (std::int64_t skipped = 0; skipped < skipped_columns_ && next_word(text);) ++skipped;
    return true;
  }
  return false;
}

double VisionText::next_number(Cursor& text) {
  const std::optional<double> number = next_word(text) ? to_number(word_) : std::nullopt;
  if (!number)
    text.refuse_damaged(text.position(), fmt::format("{} is not a number", excerpt(word_)));
  return *number;
}

void VisionText::scan_frames(Cursor& text, std::vector<std::string>& warnings) {
  marks_.resize(1);
  for (std::uint64_t start = text.position(); next_line(text); start = text.position()) {
    std::size_t values = 0;
    while (values <= area_.channels && next_word(text)) ++values;
    if (values < area_.channels && text.left() == 0)
      return warnings.push_back(cut_off_warning(text, start, "line"));
    if (values != area_.channels) {
      text.refuse_damaged(start,
                          fmt::format("the next line does not have a value for each of {} channels",
                                      area_.channels));
    }
    if (frames_++ % frames_between_marks == 0) marks_.front().push_back(start);
  }
}

void VisionText::scan_channels(Cursor& text) {
  while (marks_.size() <= area_.channels && next_line(text)) {
    std::vector<std::uint64_t>& marks = marks_.emplace_back();
    std::uint64_t values = 0;
    for (std::uint64_t start = text.position(); next_word(text); start = text.position()) {
      if (values++ % frames_between_marks == 0) marks.push_back(start);
    }
    if (marks_.size() == 1) frames_ = values;
    if (values == frames_) continue;
    reject(file_.name(),
           fmt::format(
               "is damaged or cut off at byte {}: channel {} has {} values, and the first has {}",
               with_commas(text.position()), marks_.size(), with_commas(values),
               with_commas(frames_)));
  }
  if (marks_.size() == area_.channels) return;
  reject(file_.name(),
         fmt::format("does not have one line for each of its {} channels", area_.channels));
}

void VisionText::read(std::uint64_t first, std::size_t count, const Block& block) {
  const bool by_frame = area_.layout == Layout::interleaved;
  Cursor text(file_);
  for (std::size_t list = 0; list < marks_.size(); ++list) {
    text.seek(marks_[list][first / frames_between_marks]);
    auto* to = static_cast<double*>(block.column(list).data);
    for (std::uint64_t frame = first - (first % frames_between_marks); frame < first + count;
         ++frame) {
      if (by_frame) static_cast<void>(next_line(text));
      for (std::size_t i = 0; i < (by_frame ? area_.channels : 1); ++i) {
        const double value = next_number(text);
        if (frame >= first) *to++ = value;
      }
    }
  }
}

}  // namespace firth::formats
