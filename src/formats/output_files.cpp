#include "formats/output_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/os/folder.hpp"
#include "base/os/renaming.hpp"
#include "firth/error.hpp"

namespace firth::formats {
namespace {

// Hidden, with no recording's extension, and unlike that of any other job in a shared folder.
os::Path draft_beside(const os::Path& path) {
  std::random_device random;
  return path.parent_path() / fmt::format(".firth-{:08x}{:08x}.part", random(), random());
}

bool is_missing_folder(const os::Path& folder) {
  return folder.has_relative_path() && os::status_of(folder).kind == os::FileKind::missing;
}

// The file itself, or else the outermost of its folders that has yet to be made.
os::Path first_missing(const os::Path& path) {
  return is_missing_folder(path.parent_path()) ? first_missing(path.parent_path()) : path;
}

// Where an old file waits while new ones are placed. A power cut can leave it there, so its name
// shows what it was, as far as a name has room.
os::Path aside(const os::Path& place, os::Path draft) {
  constexpr std::size_t longest_kept_name = 200;
  const std::string name = place.filename().string();
  return place.parent_path() / ((name.size() <= longest_kept_name ? name : "") +
                                draft.replace_extension(".old").filename().string());
}

}  // namespace

bool is_stream(const os::Path& path) {
  return path == "-" || os::status_of(path).kind == os::FileKind::stream;
}

OutputFiles::~OutputFiles() {
  for (Entry& entry : entries_) {
    if (!entry.draft.empty()) os::remove_file(entry.draft);
  }
  for (const os::Path& folder : new_folders_) os::remove_folder(folder);
}

void OutputFiles::protect(const os::Path& input) {
  const bool standard = input == "-";
  const os::FileStatus status =
      standard ? os::File::standard_input().status() : os::status_of(input);
  if (status.kind != os::FileKind::regular) return;
  inputs_.push_back({status.id, standard ? "on standard input" : input.string()});
}

void OutputFiles::refuse_input(const os::FileStatus& status, const std::string& name) const {
  for (const Input& input : inputs_) {
    if (status.kind != os::FileKind::regular || status.id != input.id) continue;
    throw FileError(fmt::format(
        "{}: is the same file as the input {}, which is never changed; choose another name", name,
        input.name));
  }
}

os::File& OutputFiles::add(const os::Path& path, Folders folders) {
  const std::string name = path.string();
  const os::Path place = os::full_path(path);
  for (const Entry& entry : entries_) {
    if (entry.place == place) throw FileError(fmt::format("{}: two outputs have this name", name));
  }
  if (is_stream(path)) {
    os::File file =
        path == "-" ? os::File::standard_output() : os::File::open_stream_to_write(path);
    refuse_input(file.status(), file.name());
    return entries_.emplace_back(Entry{path, place, {}, std::move(file)}).file;
  }

  const os::FileStatus status = os::status_of(path);
  refuse_input(status, name);
  if (guard_) guard_(path);
  if (status.kind == os::FileKind::folder) {
    throw FileError(fmt::format("{}: is a folder; name a file", name));
  }
  const bool exists = status.kind != os::FileKind::missing;
  if (exists && overwrite_ == Overwrite::refuse) {
    throw FileError(fmt::format("{}: already exists; use --force to replace it", name));
  }
  if (!exists && os::is_link(path)) {
    throw FileError(fmt::format("{}: is a link that leads nowhere; remove it first", name));
  }
  const os::Path draft = draft_beside(folders == Folders::create ? first_missing(place) : place);
  os::File& file =
      entries_.emplace_back(Entry{path, place, draft, os::File::create_draft(draft, name)}).file;
  if (exists) file.take_permissions_of(place);
  return file;
}

void OutputFiles::commit() {
  std::vector<const Entry*> drafts;
  for (Entry& entry : entries_) {
    if (entry.draft.empty()) continue;
    if (durable_) entry.file.sync();
    drafts.push_back(&entry);
  }
  for (Entry& entry : entries_) {
    if (!entry.draft.empty()) entry.file.close_draft(entry.draft);
  }
  place(drafts);
  new_folders_.clear();
  for (const Entry* entry : drafts) {
    if (durable_) os::sync_folder(entry->place.parent_path());
  }
}

void OutputFiles::create_folders(const os::Path& folder) {
  if (!is_missing_folder(folder)) return;
  create_folders(folder.parent_path());
  if (os::create_folder(folder)) new_folders_.push_front(folder);
}

// One file is replaced in one step. Of several, the old ones first make way, so that even renaming
// that is cut short never puts new samples beside an old header. A header is added last, so it is
// the first to go and the last to come, and a recording that lacks it cannot be opened.
void OutputFiles::place(const std::vector<const Entry*>& drafts) {
  const bool replace = overwrite_ == Overwrite::replace;
  for (const Entry* entry : drafts) create_folders(entry->place.parent_path());
  if (drafts.size() == 1) {
    return os::rename_file(drafts.front()->draft, drafts.front()->place,
                           replace ? os::IfExists::replace : os::IfExists::fail);
  }
  std::vector<os::Renaming> renamings;
  std::vector<os::Path> old_files;
  std::for_each(drafts.rbegin(), drafts.rend(), [&](const Entry* entry) {
    if (!replace || os::status_of(entry->place).kind != os::FileKind::regular) return;
    old_files.push_back(aside(entry->place, entry->draft));
    renamings.push_back({entry->place, old_files.back()});
  });
  for (const Entry* entry : drafts) renamings.push_back({entry->draft, entry->place});
  os::rename_together(renamings, old_files);
}

std::vector<os::Path> OutputFiles::paths() const {
  std::vector<os::Path> result;
  for (const Entry& entry : entries_) result.push_back(entry.path);
  return result;
}

}  // namespace firth::formats
