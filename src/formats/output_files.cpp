#include "formats/output_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/os/folder.hpp"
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

// Where an old file waits while new ones are placed. A kill can leave it there, so its name shows
// what it was, as far as a name has room.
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
    if (!entry.draft.empty() && !entry.placed) os::remove_file(entry.draft);
  }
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
  for (const Entry& entry : entries_) {
    if (os::full_path(entry.path) == os::full_path(path)) {
      throw FileError(fmt::format("{}: two outputs have this name", name));
    }
  }
  if (is_stream(path)) {
    os::File file =
        path == "-" ? os::File::standard_output() : os::File::open_stream_to_write(path);
    refuse_input(file.status(), file.name());
    return entries_.emplace_back(Entry{path, path, {}, std::move(file)}).file;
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
  const os::Path place = os::full_path(path);
  const os::Path draft = draft_beside(folders == Folders::create ? first_missing(place) : place);
  entries_.push_back({path, place, draft, os::File::create_draft(draft, name), exists});
  return entries_.back().file;
}

void OutputFiles::commit() {
  for (Entry& entry : entries_) {
    if (durable_ && !entry.draft.empty()) entry.file.sync();
  }
  for (Entry& entry : entries_) {
    if (!entry.draft.empty()) entry.file.close_draft(entry.draft);
  }
  try {
    place_all();
  } catch (...) {
    put_back();
    throw;
  }
  for (const Entry& entry : entries_) {
    if (entry.set_aside) os::remove_file(aside(entry.place, entry.draft));
    if (durable_ && entry.placed) os::sync_folder(entry.place.parent_path());
  }
}

void OutputFiles::create_folders(const os::Path& folder) {
  if (!is_missing_folder(folder)) return;
  create_folders(folder.parent_path());
  if (os::create_folder(folder)) new_folders_.push_front(folder);
}

// One file is replaced in one step. Several cannot be, so the old ones first make way: new samples
// never stand beside an old header. A header is added last, so it is the first to go and the last
// to come, and a recording that lacks a file cannot be opened.
void OutputFiles::place_all() {
  for (auto next = entries_.end(); next != entries_.begin();) {
    Entry& entry = *--next;
    if (!entry.replaces || entries_.size() == 1) continue;
    os::rename_file(entry.place, aside(entry.place, entry.draft), os::IfExists::fail);
    entry.set_aside = true;
  }
  for (Entry& entry : entries_) {
    if (entry.draft.empty()) continue;
    create_folders(entry.place.parent_path());
    os::rename_file(entry.draft, entry.place,
                    overwrite_ == Overwrite::replace ? os::IfExists::replace : os::IfExists::fail);
    entry.placed = true;
  }
}

void OutputFiles::put_back() noexcept {
  for (const Entry& entry : entries_) {
    if (entry.placed) os::remove_file(entry.place);
    try {
      if (entry.set_aside)
        os::rename_file(aside(entry.place, entry.draft), entry.place, os::IfExists::replace);
    } catch (const std::exception&) {
      continue;  // The old file survives under its other name; the first failure is reported.
    }
  }
  for (const os::Path& folder : new_folders_) os::remove_folder(folder);
}

std::vector<os::Path> OutputFiles::paths() const {
  std::vector<os::Path> result;
  for (const Entry& entry : entries_) result.push_back(entry.path);
  return result;
}

}  // namespace firth::formats
