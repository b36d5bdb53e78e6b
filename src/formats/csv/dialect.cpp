#include "formats/csv/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

bool has(std::string_view text, char letter) {
  return text.find(letter) != std::string_view::npos;
}

// How much of the lines is numbers, if this is what separates them.
std::size_t letters_in_numbers(std::span<const std::string_view> lines, char separator) {
  std::size_t letters = 0;
  CsvCells cells;
  for (const std::string_view line : lines) {
    split_cells(line, separator, cells);
    for (const std::string_view cell : cells) {
      // Alone on its line, "1 234" is two cells and not a thousand.
      const bool grouped = cells.size() > 1 && (cell_value(cell, DecimalMark::point) ||
                                                cell_value(cell, DecimalMark::comma));
      if (grouped || cell_value(cell, DecimalMark::either)) letters += cell_text(cell).size();
    }
  }
  return letters;
}

// For lines that are all like "1,5".
bool is_one_column(std::span<const SampleLine> sample, std::optional<std::size_t> channels,
                   std::string_view file) {
  if (channels) return *channels == 1;
  bool named_once = false;
  bool sure = false;
  bool below_one = true;
  std::string_view example;
  for (const SampleLine& line : sample) {
    const std::string_view text = trim(line.text);
    const std::size_t comma = text.find(',');
    if (!cell_value(text, DecimalMark::comma)) {
      if (example.empty()) named_once = comma == std::string_view::npos;
      if (!named_once && split(text, ',').size() == 2) return false;
      continue;
    }
    if (example.empty()) example = text;
    const bool padded =
        comma != std::string_view::npos && text.size() > comma + 2 && text[comma + 1] == '0';
    sure = sure || padded || comma == std::string_view::npos || text.starts_with("-0,");
    below_one = below_one && text.starts_with("0,");
  }
  if (sure || named_once || below_one) return true;
  reject(file, fmt::format("{} may be one number with a decimal comma, or two numbers; give "
                           "--channels 1 or --channels 2",
                           excerpt(example)));
}

char find_separator(std::span<const SampleLine> sample, std::span<const std::string_view> lines,
                    std::optional<std::size_t> channels, std::string_view file) {
  // Excel takes its separator from such a line.
  const std::string_view first = sample.front().text;
  if (first.size() == 5 && first.starts_with("sep=") && has("\t;|,", first.back())) {
    return first.back();
  }

  char best = '\t';
  std::size_t most = 0;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    const std::size_t letters = letters_in_numbers(lines, separator);
    if (letters > most) best = separator;
    most = std::max(most, letters);
  }
  const auto any_line = [&](auto test) { return std::any_of(lines.begin(), lines.end(), test); };
  if (best != '\t' || any_line([](std::string_view line) { return has(line, '\t'); })) return best;

  // A separator that no line has leaves one number on each.
  const bool bare_commas =
      any_line([](std::string_view line) { return has(line, ',') && !has(line, '"'); });
  return bare_commas && is_one_column(sample, channels, file) ? ';' : ',';
}

DecimalMark find_decimal_mark(std::span<const std::string_view> lines, char separator,
                              std::string_view file) {
  std::size_t only_point = 0;
  std::size_t only_comma = 0;
  std::string_view doubtful;  // Such as 1.234 or 1,234.
  CsvCells cells;
  for (const std::string_view line : lines) {
    split_cells(line, separator, cells);
    for (const std::string_view cell : cells) {
      const std::optional<double> point = cell_value(cell, DecimalMark::point);
      const std::optional<double> comma = cell_value(cell, DecimalMark::comma);
      if (point && !comma) ++only_point;
      if (comma && !point) ++only_comma;
      if (point && comma && std::islessgreater(*point, *comma)) doubtful = cell;
    }
  }
  if (only_point + only_comma > 0) {
    return only_comma > only_point ? DecimalMark::comma : DecimalMark::point;
  }
  if (doubtful.empty()) return separator == ',' ? DecimalMark::point : DecimalMark::either;
  if (has(doubtful, '.')) return DecimalMark::point;
  if (separator == ';') return DecimalMark::comma;
  reject(file, fmt::format("the comma in {} may be a decimal one, or may mark thousands; save the "
                           "table with decimal points and no thousands marks",
                           excerpt(cell_text(doubtful))));
}

std::vector<std::string_view> lines_with_digits(std::span<const SampleLine> sample) {
  std::vector<std::string_view> lines;
  for (const SampleLine& line : sample) {
    if (line.text.find_first_of("0123456789") == std::string::npos) continue;
    if (!is_blank_or_comment(line.text)) lines.emplace_back(line.text);
  }
  return lines;
}

}  // namespace

std::vector<SampleLine> read_sample(CsvLines& lines) {
  constexpr std::size_t most_lines = 1000;
  constexpr std::size_t least_lines = 8;
  constexpr std::size_t enough_bytes = 256U << 10U;
  std::vector<SampleLine> sample;
  std::size_t bytes = 0;
  while (sample.size() < (bytes < enough_bytes ? most_lines : least_lines)) {
    const std::optional<std::string_view> line = lines.next();
    if (!line) break;
    if (trim(*line).empty()) continue;
    sample.push_back({std::string(*line), lines.place()});
    bytes += line->size();
  }
  return sample;
}

std::vector<std::string_view> typical_lines(std::span<const SampleLine> sample) {
  std::vector<std::string_view> lines = lines_with_digits(sample);
  lines.erase(lines.begin(), lines.begin() + (std::ssize(lines) / 2));
  return lines;
}

CsvDialect find_dialect(std::span<const SampleLine> sample, std::optional<std::size_t> channels,
                        std::string_view file) {
  const std::vector<std::string_view> lines = typical_lines(sample);
  if (lines.empty()) reject(file, "it has no rows of numbers");
  const char separator = find_separator(sample, lines, channels, file);
  return {separator, find_decimal_mark(lines_with_digits(sample), separator, file)};
}

}  // namespace firth::formats
