// The rows between a table's frames, and below them, that are not frames.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/rows.hpp"

namespace firth::formats {

/// What the rows between two frames are.
enum class Interruption : std::uint8_t {
  notes,  ///< Comments, notes and blank rows.
  names,  ///< The row of names again.
  title,  ///< Other rows of the title again, so another block of the recording.
};

class Interruptions {
 public:
  /// `layout` and `rules` must outlive it.
  Interruptions(const CsvLayout& layout, const RowRules& rules, std::string_view file);

  /// Takes a row that is blank, a comment or text, and returns what it says, if anything.
  [[nodiscard]] std::string add(RowKind kind, const CsvRows& rows);

  /// Whether no row has been added since the last frame.
  [[nodiscard]] bool is_empty() const noexcept { return open_.first_line == 0; }

  /// Throws a FileError if one of the rows may be a damaged frame, or starts another table.
  [[nodiscard]] Interruption end_before(std::uint64_t frame);

  /// Throws a FileError if blank rows may be missing samples, which times or a counter would show.
  void finish(std::uint64_t frames, bool shows_gaps, std::vector<std::string>& warnings) const;

 private:
  struct Doubt {
    std::uint64_t line = 0;
    std::string problem{};
  };

  // The rows since the last frame.
  struct Rows {
    std::uint64_t first_line = 0;
    std::uint64_t blank_line = 0;
    std::uint64_t numbers_line = 0;  // One that may be taken for samples.
    Interruption kind = Interruption::notes;
    Doubt damage{};
    Doubt other_table{};
  };

  bool add_repeated(const CsvRows& rows);
  void add_text(const CsvRows& rows);

  const CsvLayout& layout_;
  const RowRules& rules_;
  std::string file_;
  std::vector<double> rates_;                                       // Those of the title, sorted.
  std::multimap<std::string, const TitleRow*, std::less<>> title_;  // By their first cells.
  Rows open_;
  std::uint64_t first_blank_line_ = 0;
  std::uint64_t frames_after_blanks_ = 0;
};

/// Without the marks that make it a comment.
[[nodiscard]] std::string note_text(std::string_view text);

}  // namespace firth::formats
