// Files and folders by their names. std::filesystem is no help here: MinGW's knows neither long
// paths nor links.
#include <algorithm>
#include <chrono>

#include "base/os/folder.hpp"
#include "base/os/waiting.hpp"
#include "base/os/windows.hpp"

namespace firth::os {
namespace {

constexpr std::wstring_view long_prefix = LR"(\\?\)";
constexpr std::wstring_view long_share_prefix = LR"(\\?\UNC\)";
constexpr std::wstring_view share_prefix = LR"(\\)";
constexpr std::wstring_view device_prefix = LR"(\\.\)";

// Empty if `path` is.
std::wstring absolute_name(const Path& path) {
  return text_from([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(path.c_str(), size, text, nullptr);
  });
}

std::wstring without_long_prefix(std::wstring name) {
  if (name.starts_with(long_share_prefix)) {
    return name.replace(0, long_share_prefix.size(), share_prefix);
  }
  return name.starts_with(long_prefix) ? name.substr(long_prefix.size()) : name;
}

// To open a named pipe, even for a look, would use up its connection.
bool is_named_pipe(const Path& path) {
  constexpr std::wstring_view pipes = LR"(\\.\pipe\)";
  return _wcsnicmp(absolute_name(path).c_str(), pipes.data(), pipes.size()) == 0;
}

// Returns `look(handle)` of a file or folder, or else `otherwise`.
template <class Result, class Look>
Result look_at(const Path& path, Result otherwise, const Look& look) {
  HANDLE handle = open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (handle == INVALID_HANDLE_VALUE) return otherwise;
  Result result = look(handle);
  CloseHandle(handle);
  return result;
}

// Returns the error, or 0. Virus scanners and indexers hold a new file open for a moment.
DWORD move_file(const Path& from, const Path& to, DWORD flags) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  const std::wstring old_name = long_name(from);
  const std::wstring new_name = long_name(to);
  for (;; std::this_thread::sleep_for(Waiting::interval)) {
    if (MoveFileExW(old_name.c_str(), new_name.c_str(), flags) != 0) return 0;
    const DWORD error = GetLastError();
    const bool is_held = error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED;
    if (!is_held || std::chrono::steady_clock::now() >= deadline) return error;
  }
}

}  // namespace

std::wstring long_name(const Path& path) {
  std::wstring name = absolute_name(path);
  if (name.empty() || name.starts_with(long_prefix) || name.starts_with(device_prefix)) return name;
  if (name.starts_with(share_prefix))
    return name.replace(0, share_prefix.size(), long_share_prefix);
  return name.insert(0, long_prefix);
}

HANDLE open_handle(const Path& path, DWORD access, DWORD disposition, DWORD flags) {
  constexpr DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return CreateFileW(long_name(path).c_str(), access, sharing, nullptr, disposition, flags,
                     nullptr);
}

FileStatus status_of(const Path& path) {
  if (is_named_pipe(path)) return {.kind = FileKind::stream};
  return look_at(path, FileStatus(), status_of_handle);
}

Access access_to(const Path& /*path*/) {
  return {};
}

Path absolute_path(const Path& path) {
  return without_long_prefix(absolute_name(path.empty() ? "." : path));
}

Path full_path(const Path& path) {
  Path absolute = absolute_path(path);
  if (absolute.native().starts_with(device_prefix) || !absolute.has_relative_path())
    return absolute;
  if (!absolute.has_filename()) return full_path(absolute.parent_path());
  const std::wstring resolved = look_at(absolute, std::wstring(), [](HANDLE handle) {
    return text_from([&](wchar_t* text, DWORD size) {
      return GetFinalPathNameByHandleW(handle, text, size, 0);
    });
  });
  if (!resolved.empty()) return without_long_prefix(resolved);
  // Above a share there is no folder to resolve.
  const bool is_share = absolute.native().starts_with(share_prefix) &&
                        std::ranges::count(absolute.native(), L'\\') <= 3;
  return is_share ? absolute : full_path(absolute.parent_path()) / absolute.filename();
}

void rename_file(const Path& from, const Path& to, IfExists if_exists) {
  const DWORD flags = if_exists == IfExists::replace ? MOVEFILE_REPLACE_EXISTING : 0;
  if (const DWORD error = move_file(from, to, flags)) fail_to("create", to.string(), error);
}

bool try_to_rename(const Path& from, const Path& to) noexcept {
  return move_file(from, to, 0) == 0;
}

void remove_file(const Path& path) noexcept {
  const std::wstring name = long_name(path);
  if (DeleteFileW(name.c_str()) != 0 || status_of(path).kind != FileKind::regular) return;
  // One that is read-only cannot be removed as it is.
  SetFileAttributesW(name.c_str(), FILE_ATTRIBUTE_NORMAL);
  DeleteFileW(name.c_str());
}

void sync_folder(const Path& path) noexcept {
  HANDLE folder = open_handle(path, GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
  if (folder == INVALID_HANDLE_VALUE) return;
  FlushFileBuffers(folder);
  CloseHandle(folder);
}

std::vector<Path> names_in(const Path& folder) {
  std::vector<Path> names;
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileW(long_name(folder / "*").c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return names;
  for (bool found = true; found; found = FindNextFileW(search, &entry) != 0) {
    const std::wstring_view name = entry.cFileName;
    if (name != L"." && name != L"..") names.emplace_back(name);
  }
  FindClose(search);
  std::sort(names.begin(), names.end());
  return names;
}

// Other reparse points, such as a file that is kept in the cloud, stand for themselves.
bool is_link(const Path& path) noexcept {
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileW(long_name(path).c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return false;
  FindClose(search);
  return (entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
         IsReparseTagNameSurrogate(entry.dwReserved0) != 0;
}

bool create_folder(const Path& path, const Access& /*limit*/) {
  if (CreateDirectoryW(long_name(path).c_str(), nullptr) != 0) return true;
  const DWORD error = GetLastError();
  if (status_of(path).kind == FileKind::folder) return false;
  fail_to("create the folder", path.string(), error);
}

void remove_folder(const Path& path) noexcept {
  // The call would remove a link to a folder, however full.
  if (!is_link(path)) RemoveDirectoryW(long_name(path).c_str());
}

}  // namespace firth::os
