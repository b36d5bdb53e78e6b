// Options whose coefficients are given as numbers, in place of a file.
#include <fmt/core.h>

#include "base/option_name.hpp"
#include "firth/error.hpp"
#include "formats/taps/contents.hpp"
#include "pipeline/options/field.hpp"

namespace firth::pipeline {
namespace {

bool has_rows(const PlainValue& array) {
  const auto* const items = std::get_if<PlainList>(&array.content);
  return items != nullptr && !items->empty() &&
         !std::holds_alternative<double>(items->front().content);
}

formats::Matrix matrix_of(const PlainValue& array, std::string_view what) {
  const std::vector<std::vector<double>> rows = rows_of(array);
  formats::Matrix matrix{rows.size(), {}};
  for (const std::vector<double>& row : rows) {
    if (row.size() != rows.front().size()) {
      throw InvalidArgument(fmt::format("the rows of {} have {} and {} numbers", what,
                                        rows.front().size(), row.size()));
    }
    matrix.values.insert(matrix.values.end(), row.begin(), row.end());
  }
  return matrix;
}

}  // namespace

std::vector<std::vector<double>> rows_of(const PlainValue& array) {
  using Row = OptionCodec<std::vector<double>>;
  if (!has_rows(array)) return {Row::read(array)};
  std::vector<std::vector<double>> rows;
  for (const PlainValue& row : std::get<PlainList>(array.content)) rows.push_back(Row::read(row));
  return rows;
}

Taps OptionCodec<Taps>::read(const PlainValue& array) {
  formats::Matrix matrix = matrix_of(array, "the taps");
  try {
    if (has_rows(array)) formats::refuse_iir_rows(matrix, "the array of taps");
  } catch (const FileError& error) {
    throw InvalidArgument(unspelt_message(error));
  }
  return Taps::per_channel(std::move(matrix.values), matrix.rows);
}

PlainValue OptionCodec<Taps>::write(const Taps& taps) {
  if (taps.filters() == 1) return plain(taps.filter());
  PlainList rows;
  for (std::size_t row = 0; row < taps.filters(); ++row) rows.push_back(plain(taps.filter(row)));
  return {std::move(rows)};
}

// Two rows of six are sections if both denominators start with 1, and are otherwise b and a.
Sections OptionCodec<Sections>::read(const PlainValue& array) {
  const std::vector<std::vector<double>> rows = rows_of(array);
  std::vector<Section> sections;
  for (const std::vector<double>& row : rows) {
    if (row.size() != 6 || (rows.size() == 2 && row[3] != 1)) break;
    sections.push_back({{row[0], row[1], row[2]}, {row[3], row[4], row[5]}});
  }
  if (sections.size() == rows.size()) return Sections(std::move(sections));
  if (rows.size() == 2) return Sections::from_polynomials(rows[0], rows[1]);
  throw InvalidArgument(
      fmt::format("{} takes second-order sections, in rows of six numbers, or a pair of b and a",
                  option_name("iir")));
}

PlainValue OptionCodec<Sections>::write(const Sections& sections) {
  PlainList rows;
  for (const auto& [b, a] : sections.list()) {
    rows.push_back(plain(std::vector{b[0], b[1], b[2], a[0], a[1], a[2]}));
  }
  return {std::move(rows)};
}

ChannelMatrix OptionCodec<ChannelMatrix>::read(const PlainValue& array) {
  formats::Matrix matrix = matrix_of(array, "the matrix");
  return {matrix.rows, matrix.columns(), std::move(matrix.values)};
}

PlainValue OptionCodec<ChannelMatrix>::write(const ChannelMatrix& matrix) {
  PlainList rows;
  for (std::span rest(matrix.weights); !rest.empty();) {
    // A wrong shape is refused later, by validate().
    const std::size_t count = std::clamp<std::size_t>(matrix.inputs, 1, rest.size());
    rows.push_back(plain(rest.first(count)));
    rest = rest.subspan(count);
  }
  return {std::move(rows)};
}

}  // namespace firth::pipeline
