// Tells the text forms of taps apart.
#include <algorithm>

#include "base/text.hpp"
#include "formats/taps/forms.hpp"
#include "formats/taps/words.hpp"

namespace firth::formats {
namespace {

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

TapsContents parse_taps_text(TapsSource& source, std::string_view extension) {
  const std::string outline = outline_of(source.text());
  const auto has = [&](std::initializer_list<std::string_view> marks) {
    return std::any_of(marks.begin(), marks.end(), [&](std::string_view mark) {
      return outline.find(mark) != std::string::npos;
    });
  };
  if (extension == ".h" || has({"]={", "]=\n{"})) return parse_c_header(source);
  if (extension == ".coe" || has({"coefdata="})) return parse_coe(source);
  if (extension == ".fcf" || has({"\nnumerator:\n", "\ndenominator:\n", "\nsosmatrix:\n"})) {
    return parse_fcf(source);
  }
  if (has({"\nb,a\n", "\nb;a\n", "denominator\n", "denominator:"})) {
    source.found_iir("it has a denominator");
    if (has({"\ndenominator"})) return parse_fcf(source);
  }
  return parse_plain_taps(source);
}

}  // namespace firth::formats
