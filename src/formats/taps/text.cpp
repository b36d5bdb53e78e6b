#include "formats/taps/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

constexpr std::string_view export_advice = "save the taps as plain text or .npy";

// Only ASCII matters in a taps file, so other letters become '?'.
std::string from_utf16(std::string_view bytes) {
  constexpr unsigned minus_sign = 0x2212;
  const std::size_t low = bytes.front() == '\xFF' ? 0 : 1;
  std::string text;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const unsigned code = static_cast<unsigned char>(bytes[i + low]) +
                          (256U * static_cast<unsigned char>(bytes[i + 1 - low]));
    text += code < 0x80 ? static_cast<char>(code) : code == minus_sign ? '-' : '?';
  }
  return text;
}

// One encoding, one line end, and plain signs for those that word processors put in.
std::string plain_text(std::string text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = from_utf16(text);
  constexpr auto replacements =
      std::to_array<std::pair<std::string_view, std::string_view>>({{utf8_mark, ""},
                                                                    {"\r\n", "\n"},
                                                                    {"\r", "\n"},
                                                                    {"\u2212", "-"},
                                                                    {"\u00A0", " "},
                                                                    {"\uFF0C", ","}});
  for (const auto& [old, replacement] : replacements) replace_all(text, old, replacement);
  return text;
}

// Tools' own forms look like text, but hold hexadecimal, fixed-point or several sections.
void refuse_other_forms(std::string_view text, std::string_view file) {
  if (text.starts_with("MATLAB") && text.find("MAT-file") < 32) {
    reject(file, "firth does not read binary MATLAB .mat files; use writematrix(b, 'taps.txt')");
  }
  if (text.find('\0') != std::string_view::npos) {
    reject(file,
           fmt::format("is a binary file of a kind that firth does not read; {}", export_advice));
  }
  const std::string lower = lower_case(text);
  const auto has = [&](std::string_view mark) { return lower.find(mark) != std::string::npos; };
  for (const std::string_view mark :
       {"discrete-time iir", "denominator:", "denominator\n", "sos matrix", " den[", "\nb,a\n"}) {
    if (has(mark) || (mark.front() == '\n' && lower.starts_with(mark.substr(1)))) {
      reject_iir(file, fmt::format("it says {}", excerpt(mark)));
    }
  }
  constexpr auto forms = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"coefficient format:", "Filter Designer .fcf files"},
       {"\nnumerator:", "Filter Designer .fcf files"},
       {"coefdata", "Xilinx .coe files"},
       {"#include", "C headers"},
       {"] = {", "C headers"}});
  for (const auto& [mark, form] : forms) {
    if (has(mark)) reject(file, fmt::format("firth does not read {}; {}", form, export_advice));
  }
}

// The text of one variable, and the size that Octave's header promises for it.
struct VariableText {
  std::string name;
  std::string text;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> columns;
};

void read_comment(std::string_view comment, std::string_view file,
                  std::vector<VariableText>& variables) {
  const std::size_t colon = comment.find(':');
  const std::string_view key = trim(comment.substr(0, colon));
  const std::string_view value =
      colon == std::string_view::npos ? "" : trim(comment.substr(colon + 1));
  VariableText& current = variables.back();
  if (key == "rows") current.rows = to_integer(value);
  if (key == "columns") current.columns = to_integer(value);
  const bool octave_type = key == "type" && !current.name.empty() && trim(current.text).empty();
  if (octave_type && !value.ends_with("matrix") && !value.ends_with("scalar")) {
    reject(file, fmt::format("'{}' is an Octave {}, not a matrix; save the taps alone",
                             printable(current.name), excerpt(value)));
  }
  if (key == "name") variables.push_back({std::string(value)});

  // "# b" over one list of numbers and "# a" over the next.
  if ((key == "a" || key == "den") && value.empty() && !trim(current.text).empty()) {
    variables.push_back({std::string(key)});
  }
}

bool is_name_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '_';
}

// Each "name =" starts a variable.
void read_code(std::string_view code, std::vector<VariableText>& variables) {
  for (std::size_t equals = 0; (equals = code.find('=')) != std::string_view::npos;) {
    const std::string_view before = trim(code.substr(0, equals));
    const auto start = std::find_if_not(before.rbegin(), before.rend(), is_name_letter).base();
    variables.back().text.append(before.begin(), start);
    variables.push_back({{start, before.end()}});
    code.remove_prefix(equals + 1);
  }
  variables.back().text.append(code).push_back('\n');
}

TapsVariable parse_variable(const VariableText& variable, std::string_view file) {
  Matrix matrix = parse_matrix(variable.text, file);
  if (variable.rows && variable.columns &&
      (std::cmp_not_equal(*variable.rows, matrix.rows) ||
       std::cmp_not_equal(*variable.columns, matrix.columns()))) {
    reject(file, fmt::format("its header promises {} x {} numbers, but there are {} x {}",
                             *variable.rows, *variable.columns, matrix.rows, matrix.columns()));
  }
  return {printable(variable.name), std::move(matrix)};
}

}  // namespace

std::vector<TapsVariable> parse_taps_text(std::string bytes, std::string_view file) {
  const std::string text = plain_text(std::move(bytes));
  refuse_other_forms(text, file);

  std::vector<VariableText> pieces(1);
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t comment = std::min({line.find_first_of("#%"), line.find("//"), line.size()});
    read_code(line.substr(0, comment), pieces);
    if (comment < line.size() && trim(line.substr(0, comment)).empty()) {
      read_comment(line.substr(comment + 1), file, pieces);
    }
  }

  // What comes before the first name is a variable only if it has numbers.
  if (pieces.size() > 1 && pieces.front().text.find_first_of("0123456789") == std::string::npos) {
    pieces.erase(pieces.begin());
  }
  std::vector<TapsVariable> variables;
  for (const VariableText& piece : pieces) variables.push_back(parse_variable(piece, file));
  return variables;
}

void reject_iir(std::string_view file, std::string_view evidence) {
  reject(file, fmt::format("holds an IIR filter ({}), and firth runs FIR filters; export an FIR "
                           "one, or use --design butter for a Butterworth response",
                           evidence));
}

}  // namespace firth::formats
