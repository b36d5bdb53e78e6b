// Numbers, perhaps under names that MATLAB's "b =" or Octave's "# name: b" gives them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/csv/cells.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/forms.hpp"
#include "formats/taps/words.hpp"

namespace firth::formats {
namespace {

// The text of one variable, and what Octave's header says of it.
struct VariableText {
  std::string name;
  std::string_view text;
  std::string type;
  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> columns;

  [[nodiscard]] bool is_numeric() const {
    return type.empty() || type.ends_with("matrix") || type.ends_with("scalar");
  }
};

// Cuts lines into the texts of variables.
class VariableCutter {
 public:
  explicit VariableCutter(const TapsSource& source)
      : source_(source), pieces_{{"", source.text().substr(0, 0)}} {}

  // `comment` is the rest of a line after its '#' or '%'.
  void add_comment(std::string_view comment) {
    const auto [key, value] = setting_of(comment);
    VariableText& current = pieces_.back();
    if (key == "rows") current.rows = to_integer(value);
    if (key == "columns") current.columns = to_integer(value);
    if (key == "type" && !current.name.empty() && !started_) current.type = value;
    if (key == "length" && current.type.ends_with("struct") && structs_.size() < deepest_struct) {
      structs_.push_back({current.name, to_integer(value).value_or(0)});
    }
    if (key == "name") start(octave_name(value), comment.substr(comment.size()));

    // "# b" over one list of numbers and "# a" over the next.
    const std::string word = lower_case(key);
    if ((word == "a" || word == "den" || word == "denominator") && value.empty() && started_) {
      start(word == "a" ? "a" : "den", comment.substr(comment.size()));
    }
  }

  // Each "name =" starts a variable.
  void add_code(std::string_view code) {
    if (!pieces_.back().is_numeric()) return;
    for (std::size_t equals = 0; (equals = code.find('=')) != std::string_view::npos;) {
      const std::string_view name = last_name(trim(code.substr(0, equals)));
      extend_to(name.empty() ? code.data() + equals : name.data());
      code.remove_prefix(equals + 1);
      start(std::string(name), code.substr(0, 0));
    }
    extend_to(code.data() + code.size());
    started_ = started_ || !trim(code).empty();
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

  void start(std::string name, std::string_view place) {
    pieces_.push_back({std::move(name), place});
    check_variable_count(pieces_.size(), source_, place);
    started_ = false;
  }

  void extend_to(const char* end) { pieces_.back().text = {pieces_.back().text.data(), end}; }

  // Octave writes a struct's fields after it as if they were variables.
  std::string octave_name(std::string_view name) {
    while (!structs_.empty() && structs_.back().fields_left <= 0) structs_.pop_back();
    if (structs_.empty()) return std::string(name);
    --structs_.back().fields_left;
    return fmt::format("{}.{}", structs_.back().name, name);
  }

  const TapsSource& source_;
  std::vector<VariableText> pieces_;
  bool started_ = false;  // Whether the last piece has anything in it.
  std::vector<OpenStruct> structs_;
};

TapsVariable parse_variable(const VariableText& variable, TapsSource& source) {
  Matrix matrix = parse_matrix(variable.text, source);
  if (variable.rows && variable.columns &&
      (std::cmp_not_equal(*variable.rows, matrix.rows) ||
       std::cmp_not_equal(*variable.columns, matrix.columns()))) {
    source.reject(variable.text,
                  fmt::format("its header promises {} x {} numbers, but there are {} x {}",
                              *variable.rows, *variable.columns, matrix.rows, matrix.columns()));
  }
  return {decode_field(variable.name), std::move(matrix)};
}

}  // namespace

TapsContents parse_plain_taps(TapsSource& source) {
  VariableCutter cutter(source);
  std::string comments;
  for (std::string_view rest = source.text(); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::size_t mark = std::min({line.find_first_of("#%"), line.find("//"), line.size()});
    const std::string_view comment = line.substr(mark);
    cutter.add_code(line.substr(0, mark));
    if (comment.empty()) continue;
    // These would otherwise pass for the start of a comment.
    if (is_spreadsheet_error(comment.substr(0, comment.find_first_of(",;\t\"")))) {
      source.reject(line, fmt::format("{} is not a number", excerpt(comment)));
    }
    if (comment.starts_with('%') && mark > 0 && is_digit(line[mark - 1]) &&
        std::ranges::none_of(comment, is_letter)) {
      source.reject(line,
                    fmt::format("{} is a percentage; write taps as plain numbers", excerpt(line)));
    }
    if (trim(line.substr(0, mark)).empty()) {
      cutter.add_comment(comment.substr(1));
      comments.append(line).push_back('\n');
    }
    source.blank(comment);
  }
  if (lower_case(comments).find("discrete-time iir") != std::string::npos) {
    source.found_iir("its comments say so");
  }

  TapsContents contents{.rate = rate_in_comments(comments)};
  for (const VariableText& piece : std::move(cutter).finish()) {
    if (piece.is_numeric()) contents.variables.push_back(parse_variable(piece, source));
  }
  return contents;
}

}  // namespace firth::formats
