// The little that this layer needs of files. A missing one is no error here.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace firth::opencl {

/// A folder's entries, sorted. Empty if it cannot be read.
[[nodiscard]] std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// A regular file's bytes, if it can be read.
[[nodiscard]] std::optional<std::string> read_whole(const std::filesystem::path& path);

/// Writes under a random name beside `path`, making its folder, and renames that into place. So
/// readers see the old file or the new, and writers need no lock. A failure leaves nothing.
void replace_whole(const std::filesystem::path& path, std::string_view bytes);

/// How the name of a file ends until replace_whole() has finished it.
inline constexpr std::string_view unfinished_suffix = ".unfinished";

/// FIRTH_CACHE_DIR, or firth's place in the user's cache folder, if there is either.
[[nodiscard]] std::optional<std::filesystem::path> cache_folder();

/// The folders that a variable such as PATH lists.
[[nodiscard]] std::vector<std::filesystem::path> folders_in(const char* variable);

/// A path as UTF-8 with forward slashes, for messages.
[[nodiscard]] std::string shown(const std::filesystem::path& path);

}  // namespace firth::opencl
