// The little that this layer needs of files. A missing one is no error here.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace firth::opencl {

/// A folder's entries, sorted. Empty if it cannot be read.
[[nodiscard]] std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder);

/// A regular file's bytes, if it can be read.
[[nodiscard]] std::optional<std::string> read_whole(const std::filesystem::path& path);

/// A path as UTF-8 with forward slashes, for messages.
[[nodiscard]] std::string shown(const std::filesystem::path& path);

}  // namespace firth::opencl
