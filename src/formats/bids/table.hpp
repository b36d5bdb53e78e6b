// The tables of BIDS: tabs between cells, a line of headings, and "n/a" for no value.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"
#include "firth/stream.hpp"

namespace firth::formats {

/// The cells that are not set keep their text.
class BidsTable {
 public:
  using Row = std::vector<std::string>;

  /// One with this column alone, and no row.
  explicit BidsTable(std::string heading) : headings_{std::move(heading)} {}

  /// Throws FileError if the file is damaged or lacks the `needed` column. An empty one has no row.
  BidsTable(const os::Path& path, std::string_view needed, std::string_view encoding);

  [[nodiscard]] bool has_column(std::string_view heading) const;

  /// Empty if there is no such column, or no value in it.
  [[nodiscard]] std::string_view cell(const Row& row, std::string_view heading) const;

  /// Throws FileError if there is a value that is no finite number.
  [[nodiscard]] std::optional<double> number(const Row& row, std::string_view heading) const;

  /// Adds the column if need be.
  void set(Row& row, std::string_view heading, std::string_view text);

  [[nodiscard]] std::string text() const;

  std::vector<Row> rows;  ///< One may end before the last column.

 private:
  std::string file_;
  Row headings_;
};

/// The row of a table of channels that describes each of `channels`, if one does.
[[nodiscard]] std::vector<std::optional<std::size_t>> rows_of_channels(
    const BidsTable& table, std::span<const Channel> channels);

}  // namespace firth::formats
