#include "formats/csv/rewriter.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/sample_dispatch.hpp"
#include "base/text.hpp"
#include "formats/channels.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

struct RewrittenColumn {
  std::size_t source = 0;
  std::optional<std::size_t> sample;  // Its place in a block's frames, unless its text is kept.
};

// All in their order; or, if channels were picked, the other columns and then those.
std::vector<RewrittenColumn> choose_columns(const CsvTable& table, const OutputRequest& request) {
  std::vector<RewrittenColumn> columns;
  for (std::size_t i = 0; i < table.layout.columns.size(); ++i) {
    if (table.layout.columns[i].role != ColumnRole::channel) columns.push_back({i});
  }
  for (std::size_t i = 0; i < request.channels.size(); ++i) {
    const auto [channel, filtered, note] = request.channels[i];
    const bool changed = filtered || request.decimate > 1 || request.type;
    columns.push_back({table.channel_columns[channel], changed ? std::optional(i) : std::nullopt});
  }
  if (std::ranges::is_sorted(request.channels, {}, &OutputChannel::source)) {
    std::ranges::sort(columns, {}, &RewrittenColumn::source);
  }
  return columns;
}

// The input's own, unless the output's extension promises another.
char choose_separator(const CsvTable& table, const os::Path& path) {
  const auto [separator, decimal] = table.layout.dialect;
  const std::string extension = extension_of(path);
  if (extension == extension_of(table.info.files.front()) || extension == ".txt") return separator;
  if (extension == ".tsv") return '\t';
  return decimal == DecimalMark::comma ? ';' : ',';
}

class CsvRewriter final : public Writer {
 public:
  CsvRewriter(const os::File& source, const CsvTable& table, const OutputRequest& request,
              OutputFiles& files)
      : table_(table),
        rows_(source, table),
        decimate_(request.decimate),
        shape_{Layout::interleaved,
               {request.channels.size(), Column{request.type.value_or(SampleType::float64)}}},
        columns_(choose_columns(table, request)),
        kept_(columns_.size()),
        separator_(choose_separator(table, request.path)),
        file_(files.add(request.path)) {
    file_.write(bytes_of(byte_order_mark(rows_.lines().encoding())));
    add_preamble();
  }

  [[nodiscard]] const BlockShape& shape() const noexcept override { return shape_; }

  void write(const Block& block, std::size_t records) override {
    constexpr std::size_t piece_bytes = 512U << 10U;
    const View first = block.column(0);
    with_sample_type(first.type, [&]<class T>(T) {
      for (std::size_t i = 0; i < records; ++i) {
        add_row(static_cast<const T*>(first.data) + (i * shape_.columns.size()));
        if (text_.size() >= piece_bytes) flush();
      }
    });
  }

  Outcome finish(std::vector<std::string>& /*warnings*/) override {
    flush();
    return Outcome::complete;
  }

 private:
  [[nodiscard]] const CsvDialect& dialect() const noexcept { return table_.layout.dialect; }

  void flush() {
    const TextEncoding encoding = rows_.lines().encoding();
    if (is_utf16(encoding)) text_ = to_utf16(text_, encoding);
    file_.write(bytes_of(text_));
    text_.clear();
  }

  // As it was, unless a spreadsheet would run it or the new separator would cut it.
  [[nodiscard]] std::string copied(std::string_view cell) const {
    std::string text(cell_text(cell));
    const bool quoted = trim(cell).starts_with('"');
    const bool runs = is_formula(text) && !cell_value(cell, dialect().decimal);
    if (!runs && (quoted || cell.find(separator_) == std::string_view::npos)) {
      return std::string(cell);
    }
    if (quoted) replace_all(text, "\"\"", "\"");
    return text_cell(text, separator_);
  }

  void end_cell(std::size_t index, std::size_t count) {
    if (index + 1 < count) {
      text_ += separator_;
    } else {
      text_ += table_.line_end;
    }
  }

  void add_preamble() {
    const CsvLayout& layout = table_.layout;
    CsvCells cells;
    for (std::size_t row = 0; row < layout.preamble.size(); ++row) {
      std::string_view line = layout.preamble[row];
      if (line.size() == 5 && line.starts_with("sep=")) {
        text_ += "sep=" + (separator_ + table_.line_end);
        continue;
      }
      text_ += heading_mark(line);
      line.remove_prefix(heading_mark(line).size());
      split_cells(line, dialect().separator, cells);
      if (row + layout.heading_rows >= layout.preamble.size()) cells = in_output_order(cells);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        text_ += copied(cells[i]);
        end_cell(i, cells.size());
      }
    }
  }

  [[nodiscard]] CsvCells in_output_order(const CsvCells& cells) const {
    CsvCells chosen;
    for (const RewrittenColumn& column : columns_) {
      chosen.push_back(column.source < cells.size() ? cells[column.source] : "");
    }
    return chosen;
  }

  // Of the rows that become one, each kept column has its first cell that is not empty, so that
  // decimation keeps the time of the first and the label of an event.
  void take_source_rows() {
    const std::uint64_t end = *segment_end(table_.info, segment_);
    for (std::string& cell : kept_) cell.clear();
    for (const std::uint64_t last = std::min(end, frame_ + decimate_); frame_ < last; ++frame_) {
      const CsvCells& cells = rows_.at(frame_);
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (columns_[i].sample || !cell_text(kept_[i]).empty()) continue;
        kept_[i] = copied(cells[columns_[i].source]);
      }
    }
    if (frame_ == end) ++segment_;
  }

  // With the fewest digits that read back as the same value.
  template <class T>
  void add_number(T value) {
    if (std::isnan(static_cast<double>(value))) {
      // A row of nothing but empty cells would pass for a blank one.
      const bool alone = shape_.columns.size() == columns_.size() || separator_ == ' ';
      text_ += alone && table_.missing.empty() ? "NaN" : table_.missing;
      return;
    }
    std::array<char, 32> digits;
    char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
    const bool comma = dialect().decimal == DecimalMark::comma ||
                       (dialect().decimal == DecimalMark::either && separator_ == ';');
    if (comma) std::replace(digits.data(), end, '.', ',');
    const std::string_view quote = comma && separator_ == ',' ? "\"" : "";
    text_.append(quote).append(digits.data(), end).append(quote);
  }

  template <class T>
  void add_row(const T* samples) {
    take_source_rows();
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const std::optional<std::size_t> place = columns_[i].sample) {
        add_number(samples[*place]);
      } else {
        text_ += kept_[i];
      }
      end_cell(i, columns_.size());
    }
  }

  const CsvTable& table_;
  CsvRows rows_;
  std::size_t decimate_;
  BlockShape shape_;
  std::vector<RewrittenColumn> columns_;
  std::vector<std::string> kept_;  // For each column, the text for the row being written.
  char separator_;
  os::File& file_;
  std::string text_;
  std::size_t segment_ = 0;
  std::uint64_t frame_ = 0;  // The next of the source.
};

}  // namespace

std::unique_ptr<Writer> make_csv_rewriter(const os::File& source, const CsvTable& table,
                                          const OutputRequest& request, OutputFiles& files) {
  return std::make_unique<CsvRewriter>(source, table, request, files);
}

}  // namespace firth::formats
