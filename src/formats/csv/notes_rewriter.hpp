// Writes a table's text again: its title, the rows that are not frames, and the cells that it
// keeps.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/survey.hpp"

namespace firth::formats {

/// A column of a table that is written again.
struct RewrittenColumn {
  std::size_t source = 0;  ///< In the table. A new channel has that of the channel before it.
  std::optional<std::size_t> sample{};  ///< Its column in a block, unless its text is kept.
  std::optional<Channel> renamed{};     ///< Set if the table's headings are not its own.
};

class NotesRewriter {
 public:
  /// `columns` are those of the output, in its order. `table` must outlive it.
  NotesRewriter(const CsvTable& table, std::vector<RewrittenColumn> columns,
                const OutputRequest& request);

  /// The input's own, unless the output's extension promises another.
  [[nodiscard]] char separator() const noexcept { return separator_; }

  /// Appends a cell as it was, unless a spreadsheet would run it or the new separator would cut it.
  void add_cell(std::string_view cell, std::string& text) const;

  /// Appends the title, with the rate, the length and the channels of the output.
  void add_title(std::string& text) const;

  /// Appends the row that `rows` is at, which is not a frame.
  void add_row(RowKind kind, const CsvRows& rows, std::string& text) const;

 private:
  [[nodiscard]] std::string with_new_numbers(std::string_view line, TitleKind kind) const;
  [[nodiscard]] std::string with_new_names(std::string line) const;
  [[nodiscard]] std::vector<std::string> channel_list(std::size_t first_row) const;
  [[nodiscard]] std::vector<std::string> cells_for_output(const CsvCells& all,
                                                          const TitleRow& like) const;
  void add_line(std::string_view line, const TitleRow& like, std::string& text) const;

  const CsvTable& table_;
  std::vector<RewrittenColumn> columns_;
  bool has_all_columns_;
  Ratio ratio_;
  char separator_;
  std::map<std::string, const TitleRow*, std::less<>> title_;  // By their first cells.
};

}  // namespace firth::formats
