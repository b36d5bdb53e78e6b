// The system's converter between text encodings.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace firth::os {

/// `bytes` as UTF-8, with U+FFFD for whatever does not decode. Encodings have iconv's names.
/// Nothing if the system does not know `encoding`.
[[nodiscard]] std::optional<std::string> to_utf8(std::string_view bytes,
                                                 const std::string& encoding);

/// The reverse, with "?" for a character that the encoding lacks.
[[nodiscard]] std::optional<std::string> from_utf8(std::string_view text,
                                                   const std::string& encoding);

}  // namespace firth::os
