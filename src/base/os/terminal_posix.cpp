#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "firth/terminal.hpp"

namespace firth::detail {

bool is_terminal(StandardStream stream) noexcept {
  return isatty(stream == StandardStream::output ? STDOUT_FILENO : STDERR_FILENO) == 1;
}

bool write_text(StandardStream stream, std::string_view text) noexcept {
  std::FILE* const file = stream == StandardStream::output ? stdout : stderr;
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

std::vector<std::string> command_words(int argc, char** argv) {
  return {argv + std::min(argc, 1), argv + argc};
}

std::vector<std::string> files_matching(const std::string& word) {
  return {word};
}

}  // namespace firth::detail
