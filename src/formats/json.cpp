#include "formats/json.hpp"

#include <fmt/core.h>

#include <vector>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"

namespace firth::formats {
namespace {

// Parsing takes memory for each value, time for each pair of keys in an object, and writing takes
// stack for each level. Real files are far inside these limits.
void check_json_size(std::string_view name, std::string_view text, std::string_view what,
                     std::size_t most_keys) {
  constexpr std::size_t deepest = 32;
  constexpr std::size_t most_values = 1'000'000;
  std::vector<std::size_t> keys = {0};
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\\') ++i;
    if (letter == '"') quoted = !quoted;
    if (quoted) continue;
    if (letter == '{' || letter == '[') keys.push_back(0);
    if (letter == ':') ++keys.back();
    if (letter == ',' || letter == '{' || letter == '[') ++values;
    if ((letter == '}' || letter == ']') && keys.size() > 1) keys.pop_back();
    if (keys.size() > deepest || keys.back() > most_keys || values > most_values) {
      reject(name, fmt::format("is too deep or too large for {}, which has up to {} levels, {} "
                               "keys in an object and {} values",
                               what, deepest, most_keys, with_commas(most_values)));
    }
  }
}

}  // namespace

Json parse_json(std::string_view file, std::string_view text, std::string_view what,
                std::size_t most_keys) {
  check_json_size(file, text, what, most_keys);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    reject(file, fmt::format("is not valid JSON: {}", problem_of(error)));
  }
}

std::string problem_of(const Json::exception& error) {
  constexpr std::size_t longest = 120;
  const std::string_view what = error.what();
  return decode_line(what.substr(what.find("] ") + 2, longest));
}

}  // namespace firth::formats
