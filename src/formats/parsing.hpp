// What the readers of headers and text files share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"

namespace firth::formats {

/// Throws a FileError that reads "<file>: <problem>".
[[noreturn]] void reject(std::string_view file, std::string_view problem);

/// Opens a file that must be an ordinary one with something in it.
[[nodiscard]] os::File open_regular(const os::Path& path);

/// `count` bytes that the file is known to hold.
[[nodiscard]] std::string read_text(const os::File& file, std::uint64_t offset, std::size_t count);

/// All of a file or pipe, which is refused as too large to be `what` if it is over `limit` bytes.
[[nodiscard]] std::string read_whole(const os::Path& path, std::size_t limit,
                                     std::string_view what);

/// The extension with its dot, in lower case.
[[nodiscard]] std::string extension_of(const os::Path& path);

/// The number that is the whole of `text`, white space aside. It may be infinite or NaN.
[[nodiscard]] std::optional<double> to_number(std::string_view text);

/// The same for a whole number.
[[nodiscard]] std::optional<std::int64_t> to_integer(std::string_view text);

/// Whether the last word of `text` is a number with a point, as in "about 0.5".
[[nodiscard]] bool ends_in_fraction(std::string_view text);

/// Whether all are ASCII, and none is a control character.
[[nodiscard]] bool is_ascii(std::string_view bytes) noexcept;

/// decode_line(), for headers of many thousand fields: one of plain ASCII needs no converter.
[[nodiscard]] std::string decode_field(std::string_view bytes, std::string_view encoding = {});

/// The lines of `text`, each with its own end: LF, CR LF, CR or, for the last, perhaps none.
[[nodiscard]] std::vector<std::string_view> lines_with_ends(std::string_view text);

/// How many of those there are, without the memory for them.
[[nodiscard]] std::size_t count_lines(std::string_view text) noexcept;

/// The end of one such line.
[[nodiscard]] std::string_view line_end_of(std::string_view line) noexcept;

/// Replaces every `old` in `text`.
void replace_all(std::string& text, std::string_view old, std::string_view replacement);

/// The start of `text` in quotes, for a message.
[[nodiscard]] std::string excerpt(std::string_view text);

}  // namespace firth::formats
