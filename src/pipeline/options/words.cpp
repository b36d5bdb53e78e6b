#include "firth/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>

#include "base/encoding.hpp"
#include "base/os/file.hpp"
#include "formats/parsing.hpp"

namespace firth {
namespace {

constexpr std::size_t word_file_limit = 16U << 20U;
constexpr std::string_view word_separators = " \t\r\n";

// Takes the word that `text` starts with off it. Nothing if a quote in it is not closed on its
// line.
std::optional<std::string> take_word(std::string_view& text) {
  std::string word;
  while (!text.empty() && word_separators.find(text.front()) == std::string_view::npos) {
    const char first = text.front();
    text.remove_prefix(1);
    if (first != '\'' && first != '"') {
      word += first;
      continue;
    }
    const std::size_t end = text.find_first_of(first == '"' ? "\"\r\n" : "'\r\n");
    if (end == std::string_view::npos || text[end] != first) return std::nullopt;
    word += text.substr(0, end);
    text.remove_prefix(end + 1);
  }
  return word;
}

void append_words_in(const std::string& file, std::vector<std::string>& words) {
  const std::string whole =
      decode_file_text(formats::read_whole(file, word_file_limit, "a file of options"));
  for (std::string_view text = whole; !text.empty();) {
    if (word_separators.find(text.front()) != std::string_view::npos) {
      text.remove_prefix(1);
    } else if (text.front() == '#') {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    } else if (std::optional<std::string> word = take_word(text)) {
      if (*word != "\\") words.push_back(std::move(*word));
    } else {
      const auto line = 1 + std::count(whole.data(), text.data(), '\n');
      formats::reject(file, fmt::format("line {} has a quote that is not closed", line));
    }
  }
}

bool needs_no_quotes(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') ||
         std::string_view("+,-./:=_").find(letter) != std::string_view::npos;
}

std::string quoted_word(std::string word) {
  if (!word.empty() && std::ranges::all_of(word, needs_no_quotes)) return word;
  formats::replace_all(word, "'", R"('"'"')");
  return fmt::format("'{}'", word);
}

}  // namespace

std::vector<std::string> expand_word_files(std::span<const std::string> words) {
  std::vector<std::string> expanded;
  for (const std::string& word : words) {
    if (word.size() > 1 && word.front() == '@' &&
        os::status_of(word).kind == os::FileKind::missing) {
      append_words_in(word.substr(1), expanded);
    } else {
      expanded.push_back(word);
    }
  }
  return expanded;
}

std::string join_words(std::span<const std::string> words) {
  std::vector<std::string> quoted;
  std::ranges::transform(words, std::back_inserter(quoted), quoted_word);
  return fmt::to_string(fmt::join(quoted, " "));
}

std::string printable_line(std::string_view text) {
  return decode_line(text);
}

}  // namespace firth
