#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/os/file.hpp"
#include "firth/error.hpp"
#include "firth/terminal.hpp"

namespace firth::os {
namespace {

// Short enough for Ctrl-C to feel immediate on a silent pipe.
constexpr int silence_ms = 100;
constexpr mode_t new_file_mode = 0666;  // Less the user's umask.

// Linux caches a write in contiguous memory as large as the write. A virtual machine hands its
// large free stretches back to its host, and using them again is five times as slow as using small
// ones.
constexpr std::size_t write_bytes = 128 << 10;

[[noreturn]] void fail_to(std::string_view action, std::string_view name) {
  const std::error_code cause(errno, std::generic_category());
  throw FileError(fmt::format("{}: cannot {}: {}", name, action, cause.message()),
                  static_cast<std::errc>(cause.value()));
}

// Repeats a call that a signal interrupted.
template <class Call>
auto uninterrupted(const Call& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

int descriptor(std::intptr_t handle) {
  return static_cast<int>(handle);
}

int open_descriptor(const Path& path, int flags) {
  const int opened =
      uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, new_file_mode); });
  if (opened < 0 || opened > STDERR_FILENO) return opened;
  // In the place of a standard stream that was closed, the file would receive messages.
  const int moved = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(opened);
  return moved;
}

int duplicate(int standard, std::string_view name) {
  const int copy = fcntl(standard, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) fail_to("open", name);
#ifdef F_SETPIPE_SZ
  // A pipe's usual 64 KiB makes its two ends take turns. Anything else just refuses.
  constexpr int pipe_bytes = 1 << 20;
  fcntl(copy, F_SETPIPE_SZ, pipe_bytes);
#endif
  return copy;
}

FileStatus to_status(const struct stat& facts) {
  FileKind kind = FileKind::stream;
  if (S_ISREG(facts.st_mode)) kind = FileKind::regular;
  if (S_ISDIR(facts.st_mode)) kind = FileKind::folder;
  return {kind,
          {static_cast<std::uint64_t>(facts.st_dev), facts.st_ino},
          static_cast<std::uint64_t>(facts.st_size)};
}

// A file in the folder of `draft` that has no name yet, or -1.
int open_nameless([[maybe_unused]] const Path& draft) {
#ifdef O_TMPFILE
  // Such a file can be given a name only through /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    return open_descriptor(draft.has_parent_path() ? draft.parent_path() : ".", O_TMPFILE | O_RDWR);
  }
#endif
  return -1;
}

}  // namespace

FileStatus status_of(const Path& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 ? to_status(facts) : FileStatus{};
}

Path full_path(const Path& path) {
  std::error_code error;
  const Path full = std::filesystem::weakly_canonical(Path(".") / path, error);
  return error ? path : full;
}

void rename_file(const Path& from, const Path& to, IfExists if_exists) {
  const bool done = if_exists == IfExists::fail ? try_to_rename(from, to)
                                                : std::rename(from.c_str(), to.c_str()) == 0;
  if (!done) fail_to("create", to.string());
}

bool try_to_rename(const Path& from, const Path& to) noexcept {
#ifdef RENAME_NOREPLACE
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
#endif
  // Not every file system has that call; looking first is the next best thing.
  struct stat facts{};
  if (lstat(to.c_str(), &facts) != 0) return std::rename(from.c_str(), to.c_str()) == 0;
  errno = EEXIST;
  return false;
}

void remove_file(const Path& path) noexcept {
  unlink(path.c_str());
}

void sync_folder(const Path& path) noexcept {
  const int folder = open_descriptor(path, O_RDONLY | O_DIRECTORY);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

File File::open_to_read(const Path& path) {
  const int opened = open_descriptor(path, O_RDONLY);
  if (opened < 0) fail_to("open", path.string());
  return {opened, path.string()};
}

File File::open_stream_to_write(const Path& path) {
  const int opened = open_descriptor(path, O_WRONLY);
  if (opened < 0) fail_to("open", path.string());
  return {opened, path.string()};
}

File File::standard_input() {
  return {duplicate(STDIN_FILENO, "standard input"), "standard input"};
}

File File::standard_output() {
  return {duplicate(STDOUT_FILENO, "standard output"), "standard output"};
}

File File::create_draft(const Path& draft, std::string name) {
  const int nameless = open_nameless(draft);
  const int opened = nameless >= 0 ? nameless : open_descriptor(draft, O_RDWR | O_CREAT | O_EXCL);
  if (opened < 0) fail_to("create", name);
  File file(opened, std::move(name));
  file.nameless_ = nameless >= 0;
  return file;
}

File::~File() {
  if (handle_ != closed) close(descriptor(handle_));
}

FileStatus File::status() const {
  struct stat facts{};
  if (fstat(descriptor(handle_), &facts) != 0) fail_to("examine", name_);
  return to_status(facts);
}

void File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] {
      return pread(descriptor(handle_), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (count < 0) fail_to("read", name_);
    if (count == 0) throw FileError(name_ + ": the file became shorter while it was being read");
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] {
      const std::size_t size =
          std::min<std::uint64_t>(bytes.size(), write_bytes - (offset % write_bytes));
      return pwrite(descriptor(handle_), bytes.data(), size, static_cast<off_t>(offset));
    });
    if (count < 0) fail_to("write", name_);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

std::optional<std::size_t> File::read_some(std::span<std::byte> bytes) {
  pollfd wanted{.fd = descriptor(handle_), .events = POLLIN};
  if (uninterrupted([&] { return poll(&wanted, 1, silence_ms); }) == 0) return std::nullopt;
  const ssize_t count = uninterrupted([&] { return read(wanted.fd, bytes.data(), bytes.size()); });
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  if (count < 0) fail_to("read", name_);
  return count;
}

void File::write(std::span<const std::byte> bytes) {
  pollfd wanted{.fd = descriptor(handle_), .events = POLLOUT};
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted(
        [&] { return ::write(wanted.fd, bytes.data(), std::min(bytes.size(), write_bytes)); });
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (errno == EAGAIN) {
      poll(&wanted, 1, -1);  // Some parents hand over pipes that do not block.
    } else {
      fail_to("write", name_);
    }
  }
}

void File::reserve([[maybe_unused]] std::uint64_t bytes) {
#ifdef __linux__
  const int result = uninterrupted([&] {
    return fallocate(descriptor(handle_), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes));
  });
  if (result != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
    fail_to("write", name_);
  }
#endif
}

void File::take_permissions_of(const Path& other) noexcept {
  struct stat facts{};
  if (stat(other.c_str(), &facts) != 0) return;
  const int file = descriptor(handle_);
  mode_t mode = facts.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
  // Only root may give a file away. A group other than the old one gets no more than everyone does.
  if (fchown(file, facts.st_uid, facts.st_gid) != 0 &&
      fchown(file, static_cast<uid_t>(-1), facts.st_gid) != 0) {
    mode &= S_IRWXU | ((mode & S_IRWXO) << 3U) | S_IRWXO;
  }
  fchmod(file, mode);
}

void File::sync() {
  // EINVAL comes from file systems that have nothing to sync.
  if (uninterrupted([&] { return fsync(descriptor(handle_)); }) != 0 && errno != EINVAL) {
    fail_to("write", name_);
  }
}

void File::close_draft(const Path& draft) {
  if (nameless_) {
    const std::string self = fmt::format("/proc/self/fd/{}", handle_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_to("create", name_);
    }
  }
  // Network file systems report a full disk only now.
  if (close(descriptor(std::exchange(handle_, closed))) != 0 && errno != EINTR) {
    fail_to("write", name_);
  }
}

}  // namespace firth::os

bool firth::detail::is_terminal(StandardStream stream) noexcept {
  return isatty(stream == StandardStream::output ? STDOUT_FILENO : STDERR_FILENO) == 1;
}
