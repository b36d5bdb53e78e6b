// The lines of a text file, a piece at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/os/file.hpp"
#include "formats/unicode.hpp"

namespace firth::formats {

/// Where a line starts.
struct LinePlace {
  std::uint64_t offset = 0;
  std::uint64_t number = 1;
};

/// Several may read one file at once. Lines end in LF, CR or both, except inside a quoted cell.
class CsvLines {
 public:
  /// `file` must outlive it.
  explicit CsvLines(const os::File& file);

  [[nodiscard]] TextEncoding encoding() const noexcept { return encoding_; }

  /// The next line without its end, valid until the next call. UTF-16 comes as UTF-8.
  [[nodiscard]] std::optional<std::string_view> next();

  /// Of the line that next() returned.
  [[nodiscard]] LinePlace place() const noexcept { return place_; }
  [[nodiscard]] std::string_view line_end() const noexcept { return line_end_; }

  /// Makes next() return the line at `place`.
  void seek(LinePlace place) noexcept;

 private:
  [[nodiscard]] unsigned unit_at(std::size_t index) const noexcept;
  [[nodiscard]] bool holds(std::size_t bytes);
  [[nodiscard]] std::size_t find_line_end();
  [[nodiscard]] std::string_view next_in_file();

  const os::File& file_;
  std::uint64_t size_;
  TextEncoding encoding_;
  std::size_t unit_bytes_;
  LinePlace place_;
  LinePlace next_;
  std::string_view line_end_;

  std::string piece_;
  std::size_t start_ = 0;  // Where `next_` is in the piece.
  std::string decoded_;
  std::string joined_;
};

}  // namespace firth::formats
