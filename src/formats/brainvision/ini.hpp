// The text of a BrainVision header or marker file: sections of key=value lines. Every byte that is
// not set is written back as it was, so the file keeps its encoding and its line ends.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"

namespace firth::formats {

/// Sections are asked for in lower case and keys in any, and both match in any. Values are bytes.
class VisionIni {
 public:
  /// `encoding` is for a file that declares none. If it is empty too, the format's own default is
  /// ANSI, which is taken as Windows-1252.
  VisionIni(std::string name, std::string_view text, std::string_view encoding = {});

  /// Throws FileError unless the first line says that it is a BrainVision file.
  [[nodiscard]] static VisionIni read(const os::Path& path, std::string_view encoding = {});

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const std::string& encoding() const noexcept { return encoding_; }

  /// One field of a value as UTF-8, with its commas, which the format writes as "\1".
  [[nodiscard]] std::string decode(std::string_view bytes) const;

  /// The inverse of decode() for UTF-8, on one line.
  [[nodiscard]] static std::string encode(std::string_view text);

  /// The lines of a section that have a value, in order.
  [[nodiscard]] std::vector<std::size_t> lines_of(std::string_view section) const;

  [[nodiscard]] std::string_view value(std::size_t line) const;
  void set(std::size_t line, std::string_view value);

  /// Empty if the key is missing.
  [[nodiscard]] std::string_view value(std::string_view section, std::string_view key) const;

  /// Does nothing if the key is missing.
  void set(std::string_view section, std::string_view key, std::string_view value);

  /// Points a key of [Common Infos] at a file in the same folder. Throws InvalidArgument if the
  /// file's encoding cannot spell its name.
  void link(std::string_view key, const os::Path& file);

  /// `section` is spelt as it should be written. What is added shows only in text().
  void set_or_add(std::string_view section, std::string_view key, std::string_view value);

  /// Gives a section these lines, which have no ends, in place of any that it has. `section` is
  /// spelt as it should be written.
  void set_section(std::string_view section, const std::vector<std::string>& lines);

  /// The lines of free text that end a header, with their ends.
  [[nodiscard]] std::vector<std::string>& comment() noexcept { return comment_; }
  [[nodiscard]] const std::vector<std::string>& comment() const noexcept { return comment_; }

  /// Adds lines, which have no ends, after a blank one.
  void add_comment(const std::vector<std::string>& lines);

  [[nodiscard]] std::string_view line_end() const;
  [[nodiscard]] std::string text() const;

 private:
  struct Section {
    std::size_t title = 0;
    std::multimap<std::string, std::size_t, std::less<>> keys{};  // The line of each.
  };

  [[nodiscard]] std::optional<std::size_t> find(std::string_view section,
                                                std::string_view key) const;
  void end_line(std::string& line) const;

  std::string name_;
  std::string encoding_;
  std::vector<std::string> lines_;  // With their ends, up to the title of the comment.
  std::vector<std::string> comment_;
  std::map<std::string, Section, std::less<>> sections_;
};

inline constexpr std::string_view vision_common = "common infos";

}  // namespace firth::formats
