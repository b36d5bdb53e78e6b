// Standard output carries results; messages go to standard error. No control character but the
// newline gets through to either.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "firth/plain_value.hpp"

namespace firth::cli {

/// JSON whose keys keep the order in which they were set.
using Json = nlohmann::ordered_json;

[[nodiscard]] Json json_of(const PlainValue& value);

/// Writes to standard output. Throws FileError if that fails, as on a full disk.
void print(std::string_view text);

/// Writes one object to standard output, in ASCII. Bytes that are not UTF-8 become U+FFFD.
void print_json(const Json& object);
void print_plain_as_json(const PlainValue& object);

/// Writes to standard error.
void print_message(std::string_view text);

/// Writes firth's own text to standard error, over the line that is there.
void print_over_line(std::string_view text) noexcept;

/// Writes "firth: warning: ..." and a newline to standard error.
void print_warning(std::string_view warning);

/// Writes {"error": message} to standard output: the one object of a --json run that failed.
void print_json_error(std::string_view message);

}  // namespace firth::cli
