// The words of a command line: reading them from files, and showing them to people.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace firth {

/// `words`, with each "@FILE" replaced by the words in that file, unless a file is really called
/// so.
///
/// White space separates them, and single or double quotes keep it within one. A "#" that starts a
/// word starts a comment. A backslash is an ordinary character, but is ignored if it stands alone.
/// Throws FileError if a file cannot be read, is over 16 MiB, or has a quote that is not closed.
[[nodiscard]] std::vector<std::string> expand_word_files(std::span<const std::string> words);

/// One line that a POSIX shell, or such a file, splits into `words` again.
[[nodiscard]] std::string join_words(std::span<const std::string> words);

/// Anyone's `text` as one line of valid UTF-8 with no control character, which is safe to print.
[[nodiscard]] std::string printable_line(std::string_view text);

}  // namespace firth
