// For the firth command alone, which may use only this folder. It is not installed.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace firth::detail {

enum class StandardStream : std::uint8_t { output, error };

/// Whether a person is at the other end, so that a progress bar belongs there and samples do not.
[[nodiscard]] bool is_terminal(StandardStream stream) noexcept;

/// Writes UTF-8 at once, and returns whether it could.
[[nodiscard]] bool write_text(StandardStream stream, std::string_view text) noexcept;

/// The words after the program's name, in UTF-8.
[[nodiscard]] std::vector<std::string> command_words(int argc, char** argv);

/// The files that a word of the command line names, sorted. Where the shell expands `*` and `?`,
/// that is the word itself. On Windows, throws FileError if a word with them matches nothing.
[[nodiscard]] std::vector<std::string> files_matching(const std::string& word);

}  // namespace firth::detail
