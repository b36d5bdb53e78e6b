// The names of BIDS files, and the sidecars that a recording inherits by its name and its place.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/file.hpp"

namespace firth::formats {

inline constexpr std::string_view bids_description = "dataset_description.json";

/// A file of a recording that is named as in sub-01_task-rest_eeg.vhdr.
struct BidsFile {
  os::Path path;                 ///< From the root of the file system, with its links unresolved.
  std::optional<os::Path> root;  ///< The folder of its dataset, if it lies in one.
  std::string entities;          ///< "sub-01_task-rest".
  std::string suffix;            ///< "eeg".

  /// The files that apply to it and have this ending, as in "channels.tsv". Each overrides those
  /// before it.
  [[nodiscard]] std::vector<os::Path> sidecars(std::string_view ending) const;

  /// The last of those, which for a table is the only one that counts.
  [[nodiscard]] std::optional<os::Path> nearest_sidecar(std::string_view ending) const;
};

/// Nothing unless `path` has the name of a BIDS recording.
[[nodiscard]] std::optional<BidsFile> find_bids_file(const os::Path& path);

/// Whether `path` is named as a table of channels, events or electrodes.
[[nodiscard]] bool is_bids_sidecar(const os::Path& path);

/// Whether `folder` has a description of a dataset, and a subject.
[[nodiscard]] bool is_bids_root(const os::Path& folder);

/// `path` from the root of the file system. A dataset may be made of links, so none is resolved.
[[nodiscard]] os::Path unresolved_full_path(const os::Path& path);

}  // namespace firth::formats
