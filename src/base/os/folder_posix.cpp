#include "base/os/folder.hpp"

#include <algorithm>
#include <system_error>

namespace firth::os {

std::vector<Path> names_in(const Path& folder) {
  std::vector<Path> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

Path absolute_path(const Path& path) {
  return (path.is_absolute() ? path : full_path(".") / path).lexically_normal();
}

bool is_link(const Path& path) noexcept {
  std::error_code ignored;
  return std::filesystem::is_symlink(path, ignored);
}

void remove_folder(const Path& path) noexcept {
  std::error_code ignored;
  std::filesystem::remove(path, ignored);
}

}  // namespace firth::os
