#include "formats/folder_index.hpp"

#include "base/os/folder.hpp"

namespace firth::formats {

std::vector<os::Path> FolderIndex::namesakes(const os::Path& path) {
  const os::Path folder = path.parent_path();
  const auto [place, is_new] = folders_.try_emplace(folder);
  NamesByStem& names = place->second;
  if (is_new) {
    for (const os::Path& name : os::names_in(folder)) {
      if (name.has_extension()) names[name.stem().native()].push_back(name);
    }
  }
  std::vector<os::Path> paths;
  for (const os::Path& name : names[path.stem().native()]) paths.push_back(folder / name);
  return paths;
}

}  // namespace firth::formats
