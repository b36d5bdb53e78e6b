// Arrays and constants in C. Comments may be in any encoding, so only ASCII marks are looked for.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/forms.hpp"
#include "formats/taps/words.hpp"

namespace firth::formats {
namespace {

struct CSource {
  std::string code;
  std::string comments;
};

// A backslash does not continue a comment here: in GBK and Shift JIS it is half of a letter.
CSource separate_comments(std::string_view text, std::string_view file) {
  CSource source;
  for (std::size_t slash = 0; (slash = text.find('/')) != std::string_view::npos;) {
    source.code.append(text.substr(0, slash)).push_back(' ');
    text.remove_prefix(slash);
    const bool block = text.starts_with("/*");
    if (!block && !text.starts_with("//")) {
      source.code.back() = '/';
      text.remove_prefix(1);
      continue;
    }
    const std::size_t end = text.find(block ? "*/" : "\n", 2);
    if (block && end == std::string_view::npos) reject(file, "a comment is never closed");
    source.comments.append(text.substr(0, end)).push_back('\n');
    text.remove_prefix(std::min(end, text.size()) + (block ? 2 : 0));
  }
  source.code.append(text);
  return source;
}

// With any suffix for its type.
std::optional<double> c_number(std::string_view word) {
  word = trim(word);
  return to_number(word.substr(0, word.find_last_not_of("fFlLuU") + 1));
}

// What stands between an array's outer braces, or why it is not numbers.
TapsVariable parse_initializer(std::string_view text) {
  TapsVariable array;
  for (std::string_view row : words_of(text, "}")) {
    row.remove_prefix(std::min(row.find_first_not_of(", \t\n{"), row.size()));
    const std::vector<std::string_view> words = words_of(row, ",");
    if (words.empty()) continue;
    if (array.matrix.rows > 0 && words.size() != array.matrix.columns()) {
      return {.problem = "has rows of unequal lengths"};
    }
    for (const std::string_view word : words) {
      const std::optional<double> number = c_number(word);
      if (!number) {
        return {.problem = fmt::format("has {}, which is not a decimal number", excerpt(word))};
      }
      array.matrix.values.push_back(*number);
    }
    ++array.matrix.rows;
  }
  if (array.matrix.rows == 0) array.problem = "is empty";
  return array;
}

class CDeclarations {
 public:
  void add_constant(std::string_view name, std::string_view value) {
    const std::optional<double> number = c_number(value);
    if (!number) return;
    constants_[std::string(name)] = *number;
    if (is_rate_name(name)) variables_.push_back({std::string(name), {1, {*number}}});
  }

  // `declarator` is like "const real32_T B[151]", and `floating` says what its type is.
  void add_array(std::string_view declarator, std::string_view initializer, bool floating) {
    const std::size_t bracket = std::min(declarator.find('['), declarator.size());
    TapsVariable array = parse_initializer(initializer);
    array.name = last_name(trim(declarator.substr(0, bracket)));
    const std::vector<double>& values = array.matrix.values;
    array.unscaled = !floating && std::all_of(values.begin(), values.end(), [](double value) {
      return value == std::floor(value);
    });

    const std::optional<double> declared = declared_size(declarator.substr(bracket));
    if (!values.empty() && declared && *declared != static_cast<double>(values.size())) {
      array = {.name = array.name,
               .problem = fmt::format("is declared with {} numbers, but has {}", *declared,
                                      values.size())};
    }
    // Filter Designer keeps the lengths of an IIR filter's sections in these.
    if (array.name != "NL" && array.name != "DL") variables_.push_back(std::move(array));
  }

  [[nodiscard]] std::vector<TapsVariable> finish() && { return std::move(variables_); }

 private:
  // Of "[3][N]", if every length is given and known.
  [[nodiscard]] std::optional<double> declared_size(std::string_view brackets) const {
    std::optional<double> size;
    for (const std::string_view piece : words_of(brackets, "]")) {
      const std::string length(trim(piece.substr(1)));
      const auto constant = constants_.find(length);
      const auto number = constant == constants_.end() ? c_number(length) : constant->second;
      if (!number) return std::nullopt;
      size = size.value_or(1) * *number;
    }
    return size;
  }

  std::map<std::string, double> constants_;
  std::vector<TapsVariable> variables_;
};

// Returns the code without the preprocessor's lines.
std::string take_definitions(std::string_view code, CDeclarations& declarations) {
  std::string rest;
  for (const std::string_view line : words_of(code, "\n")) {
    if (!line.starts_with('#')) {
      rest.append(line).push_back('\n');
    } else if (const auto words = words_of(line, "# \t()");
               words.size() == 3 && words[0] == "define") {
      declarations.add_constant(words[1], words[2]);
    }
  }
  return rest;
}

// Where the brace that `text` starts with is closed.
std::size_t closing_brace(std::string_view text, std::string_view file) {
  std::size_t depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i;
  }
  reject(file, "a '{' is never closed; is the file cut off?");
}

void read_statement(std::string_view statement, CDeclarations& declarations,
                    std::string_view file) {
  const std::string type = lower_case(statement.substr(0, statement.find('=')));
  const bool floating = std::ranges::any_of(words_of(type, " \t\n<:"), [](std::string_view word) {
    return word.starts_with("float") || word.starts_with("double") || word.starts_with("real");
  });
  for (std::size_t equals = 0; (equals = statement.find('=')) != std::string_view::npos;) {
    const std::string_view declarator = trim(statement.substr(0, equals));
    statement = trim(statement.substr(equals + 1));
    if (!statement.starts_with('{')) {
      declarations.add_constant(last_name(declarator),
                                statement.substr(0, statement.find_first_of(",=")));
      continue;
    }
    const std::size_t close = closing_brace(statement, file);
    declarations.add_array(declarator, statement.substr(1, close - 1), floating);
    statement.remove_prefix(close + 1);
  }
}

}  // namespace

TapsContents parse_c_header(std::string_view text, std::string_view file) {
  const CSource source = separate_comments(text, file);
  if (lower_case(source.comments).find("discrete-time iir") != std::string::npos) {
    reject_iir(file, "its comments say so");
  }
  CDeclarations declarations;
  const std::string code = take_definitions(source.code, declarations);
  for (const std::string_view statement : words_of(code, ";")) {
    read_statement(statement, declarations, file);
  }
  std::vector<TapsVariable> variables = std::move(declarations).finish();
  if (std::ranges::all_of(variables, is_rate_name, &TapsVariable::name)) {
    reject(file, "there is no array of taps in it");
  }
  return {std::move(variables), rate_in_comments(source.comments)};
}

}  // namespace firth::formats
