// JSON, within limits.
#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace firth::formats {

using Json = nlohmann::ordered_json;

/// Throws a FileError about `file` if `text` is not JSON, or is too deep or too large to be `what`.
[[nodiscard]] Json parse_json(std::string_view file, std::string_view text, std::string_view what,
                              std::size_t most_keys = 100);

/// What went wrong, for a message.
[[nodiscard]] std::string problem_of(const Json::exception& error);

}  // namespace firth::formats
