// The folders of an Open Ephys session, <record node>/<experiment>/<recording>, and their files.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "formats/open_ephys/structure.hpp"

namespace firth::formats {

inline constexpr std::string_view ephys_header = "structure.oebin";
inline constexpr std::string_view ephys_samples = "continuous.dat";
inline constexpr std::string_view ephys_messages = "sync_messages.txt";
inline constexpr std::string_view ephys_settings = "settings.xml";

[[nodiscard]] bool is_folder(const os::Path& path);

/// Whether the last part of `path` is `name` in any letter case.
[[nodiscard]] bool has_name(const os::Path& path, std::string_view name);

/// The header of the recording that `path` is the folder or a file of.
[[nodiscard]] std::optional<os::Path> find_ephys_header(const os::Path& path);

/// The folders of the recordings in a session, record node or experiment.
[[nodiscard]] std::vector<std::string> recordings_below(const os::Path& folder);

/// The folders of a recording from its session's own down. Every session has a recording1.
[[nodiscard]] os::Path path_from_session(const os::Path& recording);

/// Where the settings of a recording belong, if it lies in an experiment's folder.
[[nodiscard]] std::optional<os::Path> settings_place(const os::Path& recording);

/// The file of a recording's settings, which has the layout of its probes.
[[nodiscard]] std::optional<os::Path> find_settings(const os::Path& recording);

/// What is in a recording's folder but for the header, by its path from there.
struct EphysContents {
  std::set<os::Path> files;            ///< Of the sources that the header lists.
  std::set<os::Path> side_files;       ///< Such as notes and videos.
  std::vector<std::string> strangers;  ///< Such as a spike sorter's results.
};

[[nodiscard]] EphysContents list_contents(const EphysStructure& structure, const os::Path& header);

}  // namespace firth::formats
