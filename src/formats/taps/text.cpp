// Tells the text forms of taps apart.
#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/taps/forms.hpp"
#include "formats/taps/words.hpp"
#include "formats/unicode.hpp"

namespace firth::formats {
namespace {

// One encoding, one line end, and plain signs for those that word processors put in.
std::string plain_text(std::string text) {
  for (const char* line_end : {"\r\n", "\r"}) replace_all(text, line_end, "\n");
  for (const std::string_view mark : {utf8_mark, dos_end_mark}) replace_all(text, mark, "");
  return with_plain_signs(std::move(text));
}

// The lines that do not start as comments, in lower case and without spaces, each between "\n"s.
std::string outline_of(std::string_view text) {
  std::string outline = "\n";
  for (const std::string_view line : words_of(text, "\n")) {
    if (line.find_first_of("#%") != 0) outline.append(lower_case(line)).push_back('\n');
  }
  std::erase_if(outline, [](char letter) { return letter == ' ' || letter == '\t'; });
  return outline;
}

}  // namespace

TapsContents parse_taps_text(std::string bytes, std::string_view extension, std::string_view file) {
  const std::string text = plain_text(std::move(bytes));
  if (text.find('\0') != std::string::npos) {
    reject(file,
           "is not text, or is UTF-16 without a byte order mark; save the taps as UTF-8 text, .mat "
           "or .npy");
  }
  const std::string outline = outline_of(text);
  const auto has = [&](std::initializer_list<std::string_view> marks) {
    return std::any_of(marks.begin(), marks.end(), [&](std::string_view mark) {
      return outline.find(mark) != std::string::npos;
    });
  };
  if (extension == ".h" || has({"]={", "]=\n{"})) return parse_c_header(text, file);
  if (extension == ".coe" || has({"coefdata="})) return parse_coe(text, file);
  if (extension == ".fcf" || has({"\nnumerator:\n", "\ndenominator:\n", "\nsosmatrix:\n"})) {
    return parse_fcf(text, file);
  }
  if (has({"\nb,a\n", "\nb;a\n", "denominator\n", "denominator:"})) {
    reject_iir(file, "it has a denominator");
  }
  return parse_plain_taps(text, file);
}

}  // namespace firth::formats
