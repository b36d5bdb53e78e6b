// Small pieces of text for messages and parsers. None depends on the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace firth {

/// 770000 as "770,000".
[[nodiscard]] std::string with_commas(std::uint64_t value);

/// 1610612736 as "1.5 GiB".
[[nodiscard]] std::string byte_size(std::uint64_t bytes);

/// `text` with its ASCII letters in lower case.
[[nodiscard]] std::string lower_case(std::string_view text);

/// A unit in lower case and with "u" for either micro sign, so that its spellings are equal.
[[nodiscard]] std::string plain_unit(std::string_view unit);

/// `text` without ASCII white space and NULs at either end.
[[nodiscard]] std::string_view trim(std::string_view text);

/// The pieces of `text` between separators, empty ones included.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace firth
