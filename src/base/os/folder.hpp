// Folders, for recordings that are made of several files.
#pragma once

#include <vector>

#include "base/os/file.hpp"

namespace firth::os {

/// The names in a folder, sorted; none if it cannot be read. An empty path is the current folder.
[[nodiscard]] std::vector<Path> names_in(const Path& folder);

/// `path` from the root, without "." and "..", and with no link resolved. With MinGW,
/// lexically_normal() would move a file that is on a server to the current drive.
[[nodiscard]] Path absolute_path(const Path& path);

/// Whether `path` itself is a symbolic link, wherever it leads.
[[nodiscard]] bool is_link(const Path& path) noexcept;

/// Creates one folder that allows no more than `limit`, and returns false if it was there already.
/// Throws FileError.
bool create_folder(const Path& path, const Access& limit);

/// Removes a folder if it is empty and can be removed.
void remove_folder(const Path& path) noexcept;

}  // namespace firth::os
