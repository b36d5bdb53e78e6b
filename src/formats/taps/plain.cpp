// Numbers, perhaps under names that MATLAB's "b =" or Octave's "# name: b" gives them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/forms.hpp"
#include "formats/taps/words.hpp"

namespace firth::formats {
namespace {

// The text of one variable, and what Octave's header says of it.
struct VariableText {
  std::string name;
  std::string text;
  std::string_view type;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> columns;

  [[nodiscard]] bool is_numeric() const {
    return type.empty() || type.ends_with("matrix") || type.ends_with("scalar");
  }
};

// Cuts lines into the texts of variables.
class VariableCutter {
 public:
  // `comment` follows its '#' or '%'.
  void add_comment(std::string_view comment) {
    const auto [key, value] = setting_of(comment);
    VariableText& current = pieces_.back();
    const bool started = !trim(current.text).empty();
    if (key == "rows") current.rows = to_integer(value);
    if (key == "columns") current.columns = to_integer(value);
    if (key == "type" && !current.name.empty() && !started) current.type = value;
    if (key == "length" && current.type.ends_with("struct") && structs_.size() < deepest_struct) {
      structs_.push_back({current.name, to_integer(value).value_or(0)});
    }
    if (key == "name") pieces_.push_back({octave_name(value)});

    // "# b" over one list of numbers and "# a" over the next.
    const std::string word = lower_case(key);
    if ((word == "a" || word == "den" || word == "denominator") && value.empty() && started) {
      pieces_.push_back({word == "a" ? "a" : "den"});
    }
  }

  // Each "name =" starts a variable.
  void add_code(std::string_view code) {
    if (!pieces_.back().is_numeric()) return;
    for (std::size_t equals = 0; (equals = code.find('=')) != std::string_view::npos;) {
      const std::string_view before = trim(code.substr(0, equals));
      const std::string_view name = last_name(before);
      pieces_.back().text.append(before.substr(0, before.size() - name.size()));
      pieces_.push_back({std::string(name)});
      code.remove_prefix(equals + 1);
    }
    pieces_.back().text.append(code).push_back('\n');
  }

  [[nodiscard]] std::vector<VariableText> finish() && {
    // What comes before the first name is a variable only if it starts as numbers do.
    if (pieces_.size() > 1 && trim(pieces_.front().text).find_first_of("[+-.0123456789") != 0) {
      pieces_.erase(pieces_.begin());
    }
    return std::move(pieces_);
  }

 private:
  static constexpr std::size_t deepest_struct = 16;

  struct OpenStruct {
    std::string name;
    std::int64_t fields_left = 0;
  };

  // Octave writes a struct's fields after it as if they were variables.
  std::string octave_name(std::string_view name) {
    while (!structs_.empty() && structs_.back().fields_left <= 0) structs_.pop_back();
    if (structs_.empty()) return std::string(name);
    --structs_.back().fields_left;
    return fmt::format("{}.{}", structs_.back().name, name);
  }

  std::vector<VariableText> pieces_ = {{}};
  std::vector<OpenStruct> structs_;
};

// Such as "#DIV/0!", which would otherwise pass for a comment.
bool is_spreadsheet_error(std::string_view line) {
  const std::string_view cell = line.substr(0, line.find_first_of(",;\t"));
  return cell == "#N/A" || (cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?')) &&
                            cell.find_first_of(" aeiou") == std::string_view::npos);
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

TapsContents parse_plain_taps(std::string_view text, std::string_view file) {
  VariableCutter cutter;
  std::string comments;
  for (const std::string_view line : split(text, '\n')) {
    if (is_spreadsheet_error(trim(line))) {
      reject(file, fmt::format("{} is not a number", excerpt(line)));
    }
    const std::size_t comment = std::min({line.find_first_of("#%"), line.find("//"), line.size()});
    cutter.add_code(line.substr(0, comment));
    if (comment == line.size() || !trim(line.substr(0, comment)).empty()) continue;
    cutter.add_comment(line.substr(comment + 1));
    comments.append(line).push_back('\n');
  }
  if (lower_case(comments).find("discrete-time iir") != std::string::npos) {
    reject_iir(file, "its comments say so");
  }

  TapsContents contents{.rate = rate_in_comments(comments)};
  for (const VariableText& piece : std::move(cutter).finish()) {
    if (piece.is_numeric()) contents.variables.push_back(parse_variable(piece, file));
  }
  return contents;
}

}  // namespace firth::formats
