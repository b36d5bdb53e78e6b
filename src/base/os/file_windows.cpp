#include <fmt/core.h>
#include <windows.h>

#include <algorithm>
#include <future>
#include <system_error>

#include "base/os/file.hpp"
#include "base/os/folder.hpp"
#include "base/os/waiting.hpp"
#include "firth/error.hpp"
#include "firth/terminal.hpp"

namespace firth::os {
namespace {

[[noreturn]] void fail_to(std::string_view action, std::string_view name,
                          DWORD error = GetLastError()) {
  const std::error_code cause(static_cast<int>(error), std::system_category());
  const std::error_condition portable = cause.default_error_condition();
  throw FileError(fmt::format("{}: cannot {}: {}", name, action, cause.message()),
                  portable.category() == std::generic_category()
                      ? static_cast<std::errc>(portable.value())
                      : std::errc::io_error);
}

HANDLE native(std::intptr_t handle) {
  return reinterpret_cast<HANDLE>(handle);
}

// INVALID_HANDLE_VALUE comes back as -1.
std::intptr_t open_handle(const Path& path, DWORD access, DWORD disposition,
                          DWORD flags = FILE_ATTRIBUTE_NORMAL) {
  constexpr DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return reinterpret_cast<std::intptr_t>(
      CreateFileW(path.c_str(), access, sharing, nullptr, disposition, flags, nullptr));
}

std::intptr_t duplicate(DWORD standard, std::string_view name) {
  HANDLE copy = nullptr;
  if (DuplicateHandle(GetCurrentProcess(), GetStdHandle(standard), GetCurrentProcess(), &copy, 0,
                      FALSE, DUPLICATE_SAME_ACCESS) == 0) {
    fail_to("open", name);
  }
  return reinterpret_cast<std::intptr_t>(copy);
}

std::uint64_t join_halves(DWORD high, DWORD low) {
  return (std::uint64_t{high} << 32U) | low;
}

FileStatus to_status(HANDLE handle) {
  BY_HANDLE_FILE_INFORMATION facts{};
  if (GetFileType(handle) != FILE_TYPE_DISK || GetFileInformationByHandle(handle, &facts) == 0) {
    return {.kind = FileKind::stream};
  }
  const bool folder = (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  return {folder ? FileKind::folder : FileKind::regular,
          {facts.dwVolumeSerialNumber, join_halves(facts.nFileIndexHigh, facts.nFileIndexLow)},
          join_halves(facts.nFileSizeHigh, facts.nFileSizeLow)};
}

OVERLAPPED position(std::uint64_t offset) {
  OVERLAPPED result{};
  result.Offset = static_cast<DWORD>(offset);
  result.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return result;
}

// One call moves less than 4 GiB.
DWORD portion(std::size_t bytes) {
  return static_cast<DWORD>(std::min<std::size_t>(bytes, 1U << 30U));
}

// Makes a call that reads or writes, and returns its error or 0. A pipe that others share cannot be
// told not to block, so the call is made on a thread of its own, and cancelled if the wait is
// ended.
template <class Call>
DWORD transfer(HANDLE handle, const WhileWaiting& while_waiting, const Call& call) {
  const auto error_of_call = [&]() -> DWORD { return call() != 0 ? 0 : GetLastError(); };
  if (!while_waiting || GetFileType(handle) == FILE_TYPE_DISK) return error_of_call();
  std::future<DWORD> error = std::async(std::launch::async, error_of_call);
  const auto is_busy = [&] {
    return error.wait_for(Waiting::interval) != std::future_status::ready;
  };
  try {
    while (is_busy()) while_waiting();
  } catch (...) {
    do CancelIoEx(handle, nullptr);
    while (is_busy());
    throw;
  }
  return error.get();
}

}  // namespace

FileStatus status_of(const Path& path) {
  HANDLE handle = native(open_handle(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  if (handle == INVALID_HANDLE_VALUE) return {};
  const FileStatus status = to_status(handle);
  CloseHandle(handle);
  return status;
}

Access access_to(const Path& /*path*/) {
  return {};
}

Path full_path(const Path& path) {
  std::error_code error;
  const Path absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute;
}

void rename_file(const Path& from, const Path& to, IfExists if_exists) {
  const DWORD flags = if_exists == IfExists::replace ? MOVEFILE_REPLACE_EXISTING : 0;
  if (MoveFileExW(from.c_str(), to.c_str(), flags) == 0) fail_to("create", to.string());
}

bool try_to_rename(const Path& from, const Path& to) noexcept {
  return MoveFileExW(from.c_str(), to.c_str(), 0) != 0;
}

void remove_file(const Path& path) noexcept {
  DeleteFileW(path.c_str());
}

void sync_folder(const Path& path) noexcept {
  HANDLE folder =
      native(open_handle(path, GENERIC_WRITE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS));
  if (folder == INVALID_HANDLE_VALUE) return;
  FlushFileBuffers(folder);
  CloseHandle(folder);
}

bool create_folder(const Path& path, const Access& /*limit*/) {
  if (CreateDirectoryW(path.c_str(), nullptr) != 0) return true;
  const DWORD error = GetLastError();
  if (status_of(path).kind == FileKind::folder) return false;
  fail_to("create the folder", path.string(), error);
}

File File::open_to_read(const Path& path, WhileWaiting while_waiting) {
  const std::intptr_t handle = open_handle(path, GENERIC_READ, OPEN_EXISTING);
  if (handle == closed) fail_to("open", path.string());
  return {handle, path.string(), std::move(while_waiting)};
}

File File::open_stream_to_write(const Path& path, WhileWaiting while_waiting) {
  const std::intptr_t handle = open_handle(path, GENERIC_WRITE, OPEN_EXISTING);
  if (handle == closed) fail_to("open", path.string());
  return {handle, path.string(), std::move(while_waiting)};
}

File File::standard_input(WhileWaiting while_waiting) {
  return {duplicate(STD_INPUT_HANDLE, "standard input"), "standard input",
          std::move(while_waiting)};
}

File File::standard_output(WhileWaiting while_waiting) {
  return {duplicate(STD_OUTPUT_HANDLE, "standard output"), "standard output",
          std::move(while_waiting)};
}

File File::create_draft(const Path& draft, std::string name, const Access& /*limit*/,
                        const Path& /*replaced*/) {
  const std::intptr_t handle = open_handle(draft, GENERIC_READ | GENERIC_WRITE, CREATE_NEW);
  if (handle == closed) fail_to("create", name);
  return {handle, std::move(name)};
}

File::~File() {
  if (handle_ != closed) CloseHandle(native(handle_));
}

FileStatus File::status() const {
  return to_status(native(handle_));
}

Access File::access() const {
  return {};
}

void File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  for (DWORD count = 0; !bytes.empty(); offset += count, bytes = bytes.subspan(count)) {
    OVERLAPPED at = position(offset);
    if (ReadFile(native(handle_), bytes.data(), portion(bytes.size()), &count, &at) == 0) {
      fail_to("read", name_);
    }
    if (count == 0) {
      throw FileError(name_ + ": the file became shorter while it was being read",
                      std::errc::io_error);
    }
  }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  for (DWORD count = 0; !bytes.empty(); offset += count, bytes = bytes.subspan(count)) {
    OVERLAPPED at = position(offset);
    if (WriteFile(native(handle_), bytes.data(), portion(bytes.size()), &count, &at) == 0) {
      fail_to("write", name_);
    }
  }
}

std::optional<std::size_t> File::read_some(std::span<std::byte> bytes) {
  DWORD count = 0;
  const DWORD error = transfer(native(handle_), while_waiting_, [&] {
    return ReadFile(native(handle_), bytes.data(), portion(bytes.size()), &count, nullptr);
  });
  if (error != 0 && error != ERROR_BROKEN_PIPE) fail_to("read", name_, error);
  return count;
}

void File::write(std::span<const std::byte> bytes) {
  for (DWORD count = 0; !bytes.empty(); bytes = bytes.subspan(count)) {
    const DWORD error = transfer(native(handle_), while_waiting_, [&] {
      return WriteFile(native(handle_), bytes.data(), portion(bytes.size()), &count, nullptr);
    });
    if (error != 0) fail_to("write", name_, error);
  }
}

void File::reserve(std::uint64_t bytes) {
  FILE_ALLOCATION_INFO space{};
  space.AllocationSize.QuadPart = static_cast<LONGLONG>(bytes);
  if (SetFileInformationByHandle(native(handle_), FileAllocationInfo, &space, sizeof space) == 0 &&
      GetLastError() == ERROR_DISK_FULL) {
    fail_to("write", name_);
  }
}

void File::sync() {
  if (FlushFileBuffers(native(handle_)) == 0) fail_to("write", name_);
}

void File::close_draft(const Path& /*draft*/) {
  if (CloseHandle(native(std::exchange(handle_, closed))) == 0) fail_to("write", name_);
}

}  // namespace firth::os

bool firth::detail::is_terminal(StandardStream stream) noexcept {
  DWORD mode = 0;
  const DWORD which = stream == StandardStream::output ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE;
  return GetConsoleMode(GetStdHandle(which), &mode) != 0;
}
