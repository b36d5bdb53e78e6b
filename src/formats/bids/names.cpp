#include "formats/bids/names.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/os/folder.hpp"
#include "base/text.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

constexpr auto bids_recording_suffixes =
    std::to_array<std::string_view>({"ecephys", "eeg", "emg", "icephys", "ieeg", "meg"});

bool has_sidecar_extension(const os::Path& path) {
  return extension_of(path) == ".tsv" || extension_of(path) == ".json";
}

bool has_bids_description(const os::Path& folder) {
  return os::status_of(folder / bids_description).kind == os::FileKind::regular;
}

// A recording lies in sub-X/ses-Y/TYPE, or less deep.
std::optional<os::Path> bids_root_of(const os::Path& file, std::string_view subject) {
  os::Path folder = file.parent_path();
  for (int level = 0; level < 3; ++level, folder = folder.parent_path()) {
    if (folder.filename() == subject && has_bids_description(folder.parent_path())) {
      return folder.parent_path();
    }
  }
  return std::nullopt;
}

// A sidecar applies if the recording has all its entities. Only positions have a space.
bool sidecar_applies(std::string_view name, std::string_view ending,
                     const std::vector<std::string_view>& entities) {
  std::vector<std::string_view> parts = split(name, '_');
  if (parts.back() != ending) return false;
  parts.pop_back();
  return std::ranges::all_of(parts, [&](std::string_view part) {
    return part.starts_with("space-") || std::ranges::count(entities, part) > 0;
  });
}

// More entities say more, but positions in no named space are the ones that were measured.
std::pair<bool, std::size_t> sidecar_rank(const std::string& name) {
  return {name.find("space-") == std::string::npos, std::ranges::count(name, '_')};
}

}  // namespace

std::vector<os::Path> BidsFile::sidecars(std::string_view ending) const {
  const std::vector<std::string_view> own = split(entities, '_');
  // A dataset's folder can have thousands of subjects, so only the names that could apply are read.
  std::vector<std::string> starts = {std::string(ending)};
  for (const std::string_view entity : own) starts.push_back(std::string(entity) + '_');

  std::vector<os::Path> found;
  for (os::Path folder = path.parent_path();; folder = folder.parent_path()) {
    std::set<std::pair<std::pair<bool, std::size_t>, std::string>> names;
    for (const std::string& start : starts) {
      for (const os::Path& each : names_starting_with(folder, start)) {
        const std::string name = each.string();
        if (sidecar_applies(name, ending, own)) names.emplace(sidecar_rank(name), name);
      }
    }
    auto place = found.begin();
    for (const auto& [rank, name] : names) place = found.insert(place, folder / name) + 1;
    if (!root || folder == *root) return found;
  }
}

std::optional<os::Path> BidsFile::nearest_sidecar(std::string_view ending) const {
  const std::vector<os::Path> all = sidecars(ending);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::optional<BidsFile> find_bids_file(const os::Path& path) {
  const std::string stem = path.stem().string();
  const std::size_t last = stem.rfind('_');
  if (!stem.starts_with("sub-") || last == std::string::npos || has_sidecar_extension(path) ||
      std::ranges::count(bids_recording_suffixes, stem.substr(last + 1)) == 0) {
    return std::nullopt;
  }
  const os::Path full = unresolved_full_path(path);
  return BidsFile{full, bids_root_of(full, stem.substr(0, stem.find('_'))), stem.substr(0, last),
                  stem.substr(last + 1)};
}

bool is_bids_sidecar(const os::Path& path) {
  const std::string name = path.filename().string();
  return name.ends_with("channels.tsv") || name.ends_with("events.tsv") ||
         name.ends_with("electrodes.tsv");
}

bool is_bids_root(const os::Path& folder) {
  return has_bids_description(folder) && !names_starting_with(folder, "sub-").empty();
}

os::Path unresolved_full_path(const os::Path& path) {
  const os::Path full = os::absolute_path(path);
  return full.has_filename() ? full : full.parent_path();
}

}  // namespace firth::formats
