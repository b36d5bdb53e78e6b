#include "formats/brainvision/files.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "firth/error.hpp"
#include "formats/parsing.hpp"
#include "formats/side_files.hpp"

namespace firth::formats {
namespace {

// The file lies beside the header, and "$b" stands for the header's stem.
std::string linked_name(const VisionIni& header, std::string_view key) {
  std::string name(
      without_folders(decode_field(header.value(vision_common, key), header.encoding())));
  replace_all(name, "$b", os::Path(header.name()).stem().string());
  return name;
}

bool links_to(const os::Path& header, const os::Path& file) {
  try {
    const VisionIni text = VisionIni::read(header);
    const std::string name = lower_case(file.filename().string());
    return lower_case(linked_name(text, "DataFile")) == name ||
           lower_case(linked_name(text, "MarkerFile")) == name;
  } catch (const FileError&) {
    return false;  // Another recording's damage is no concern of this one.
  }
}

}  // namespace

std::optional<os::Path> find_vision_header(const os::Path& path) {
  if (extension_of(path) == ".vhdr" || extension_of(path) == ".ahdr") return path;
  for (const char* extension : {".vhdr", ".ahdr"}) {
    if (std::optional<os::Path> header = find_sibling(path, extension)) return header;
  }
  std::size_t headers_left = 100;  // Or a folder of many recordings would be read for each.
  for (const os::Path& name : names_starting_with(path.parent_path(), "")) {
    os::Path header = path.parent_path() / name;
    if (extension_of(name) != ".vhdr" || is_stream(header)) continue;
    if (links_to(header, path)) return header;
    if (--headers_left == 0) break;
  }
  return std::nullopt;
}

// People rename or copy the three files, and leave the links inside as they were.
std::optional<os::Path> follow_link(const VisionIni& header, std::string_view key,
                                    std::vector<std::string>& warnings) {
  const os::Path path = header.name();
  const std::string name = linked_name(header, key);
  if (name.empty()) return std::nullopt;
  std::optional<os::Path> linked = find_file(path.parent_path(), name);
  std::optional<os::Path> namesake = find_sibling(path, os::Path(name).extension().string());
  if (linked && namesake && !is_among(*linked, {*namesake})) {
    reject(header.name(),
           fmt::format("links to {}, but {} is there too, so either may be its own; correct its {} "
                       "line, or move the other file away",
                       name, namesake->filename().string(), key));
  }
  if (linked) return linked;
  warnings.push_back(
      fmt::format("{}: links to {}, which is missing{}", header.name(), name,
                  namesake ? fmt::format("; {} is used", namesake->filename().string()) : ""));
  return namesake;
}

bool is_brainvision(const os::Path& path) {
  const std::string extension = extension_of(path);
  return extension.ends_with("hdr") || extension.ends_with("mrk") || find_sibling(path, ".vhdr") ||
         find_sibling(path, ".ahdr");
}

}  // namespace firth::formats
