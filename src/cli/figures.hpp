// Numbers and names as people read them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace firth::cli {

/// 230400000 as "230 M".
[[nodiscard]] std::string with_prefix(double value);

/// "0.52 s", "4 min 10 s" or "2 h 5 min".
[[nodiscard]] std::string duration_text(double seconds);

/// "1 channel" or "64 channels".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);

/// The names with commas between; of very many, the first and the last few.
[[nodiscard]] std::string name_list(const std::vector<std::string>& names);

/// What is wrong with a file as one line, which does not start with the file's name again.
[[nodiscard]] std::string reason_text(const std::filesystem::path& file, std::string_view reason);

/// A line of a summary, with its label in a column of its own.
[[nodiscard]] std::string summary_line(std::string_view label, std::string_view text);

}  // namespace firth::cli
