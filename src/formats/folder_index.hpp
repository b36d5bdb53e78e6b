// Finding the files that share a recording's stem, where their extensions cannot be known.
#pragma once

#include <map>
#include <vector>

#include "base/os/file.hpp"

namespace firth::formats {

/// The names in folders, as they were when each folder was first asked about. The jobs of a batch
/// share one, since listing a folder for each of its recordings would take quadratic time. It is
/// for one thread at a time.
class FolderIndex {
 public:
  /// The files beside `path` that have its stem and an extension, in the order of their names.
  [[nodiscard]] std::vector<os::Path> namesakes(const os::Path& path);

 private:
  using NamesByStem = std::map<os::Path::string_type, std::vector<os::Path>>;

  std::map<os::Path, NamesByStem> folders_;
};

}  // namespace firth::formats
