#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#endif

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <vector>

#include "base/os/file.hpp"
#include "base/os/folder.hpp"
#include "base/os/waiting.hpp"
#include "firth/error.hpp"

namespace firth::os {
namespace {

constexpr int silence_ms = Waiting::interval.count();
constexpr mode_t owner_reads_and_writes = S_IRUSR | S_IWUSR;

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

int open_descriptor(const Path& path, int flags, mode_t mode = 0) {
  const int opened = uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, mode); });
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

bool is_pipe(const Path& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 && S_ISFIFO(facts.st_mode);
}

// A file in the folder of `draft` that has no name yet, or -1.
int open_nameless([[maybe_unused]] const Path& draft, [[maybe_unused]] mode_t mode) {
#ifdef O_TMPFILE
  // Such a file can be given a name only through /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    return open_descriptor(draft.has_parent_path() ? draft.parent_path() : ".", O_TMPFILE | O_RDWR,
                           mode);
  }
#endif
  return -1;
}

#ifdef __linux__
constexpr const char* access_list_key = "system.posix_acl_access";

// What every user and group in a file's access control list may do.
unsigned allowed_to_all_listed(const Path& path) {
  unsigned allowed = S_IRWXO;
  std::vector<char> list(std::max<ssize_t>(getxattr(path.c_str(), access_list_key, nullptr, 0), 0));
  if (list.empty()) return allowed;
  if (getxattr(path.c_str(), access_list_key, list.data(), list.size()) < 0) return 0;
  posix_acl_xattr_entry entry{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof entry <= list.size();
       at += sizeof entry) {
    std::copy_n(&list[at], sizeof entry, reinterpret_cast<char*>(&entry));
    if (entry.e_tag != ACL_USER_OBJ && entry.e_tag != ACL_OTHER) allowed &= entry.e_perm;
  }
  return allowed;
}

void remove_access_list(int file) {
  fremovexattr(file, access_list_key);
}
#else
unsigned allowed_to_all_listed(const Path& /*path*/) {
  return S_IRWXO;
}

void remove_access_list(int /*file*/) {}
#endif

// umask() would change it for a moment, for every thread. Where it is not known, it allows nothing.
mode_t current_umask() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (mode_t mask = 0; word == "Umask:" && status >> std::oct >> mask) return mask;
  }
  return S_IRWXG | S_IRWXO;
}

mode_t shared_mode(unsigned group, unsigned others) {
  return (group << 3U) | others;
}

// Whoever may read what is in a folder may enter it.
unsigned for_folder(unsigned allowed) {
  return (allowed & Access::read) != 0 ? allowed | S_IXOTH : 0;
}

// A new file or folder starts with what everyone may do, which is safe whichever group it gets.
// Where only one group may read, it then joins that group, without the access control list that
// its folder may have handed down.
void open_to_group(int file, const Access& limit) {
  struct stat facts{};
  if (limit.group == limit.others || fstat(file, &facts) != 0) return;
  if (((limit.group & ~limit.others) & Access::read) != 0) {
    if (fchown(file, static_cast<uid_t>(-1), limit.group_id) != 0) return;
    remove_access_list(file);
  } else if (facts.st_gid != limit.group_id) {
    return;
  }
  const unsigned group = S_ISDIR(facts.st_mode) ? for_folder(limit.group) : limit.group;
  fchmod(file, (facts.st_mode & ALLPERMS) | (shared_mode(group, 0) & ~current_umask()));
}

void take_permissions(int file, const Path& replaced, const Access& limit) {
  struct stat old{};
  struct stat own{};
  if (stat(replaced.c_str(), &old) != 0) return;
  const auto if_reading = [](unsigned allowed) { return (allowed & Access::read) != 0 ? ~0U : 0U; };
  // Only root may give a file away, and only a member may give it to a group.
  if (if_reading(limit.others) == 0 || fchown(file, old.st_uid, old.st_gid) != 0) {
    [[maybe_unused]] const int failed = fchown(file, static_cast<uid_t>(-1), old.st_gid);
  }
  if (fstat(file, &own) != 0) return;
  if (if_reading(limit.others) == 0) remove_access_list(file);
  const Access before = access_to(replaced);
  fchmod(file, (old.st_mode & S_IRWXU) |
                   shared_mode(before.of_group(own.st_gid) & if_reading(limit.of_group(own.st_gid)),
                               before.others & if_reading(limit.others)));
}

}  // namespace

FileStatus status_of(const Path& path) {
  struct stat facts{};
  return stat(path.c_str(), &facts) == 0 ? to_status(facts) : FileStatus{};
}

Access access_to(const Path& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) return {};
  const unsigned group = (facts.st_mode >> 3U) & allowed_to_all_listed(path);
  const auto allowed = [&](unsigned bits) {
    constexpr unsigned all = Access::read | Access::write;
    if (!S_ISDIR(facts.st_mode)) return bits & all;
    return (bits & S_IXOTH) != 0 ? all : 0;
  };
  return {allowed(group), allowed(group & facts.st_mode), facts.st_gid};
}

Path full_path(const Path& path) {
  std::error_code error;
  Path full = std::filesystem::weakly_canonical(Path(".") / path, error);
  if (!error) return full;
  // Another process may have moved the file away while it was being looked at.
  const bool has_folder = path.has_relative_path() && path != ".";
  return has_folder ? full_path(path.has_parent_path() ? path.parent_path() : ".") / path.filename()
                    : path;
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

bool create_folder(const Path& path, const Access& limit) {
  const unsigned everyone = for_folder(limit.others);
  if (mkdir(path.c_str(), S_IRWXU | shared_mode(everyone, everyone)) != 0) {
    if (errno == EEXIST && status_of(path).kind == FileKind::folder) return false;
    fail_to("create the folder", path.string());
  }
  if (const int folder = open_descriptor(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW); folder >= 0) {
    open_to_group(folder, limit);
    close(folder);
  }
  return true;
}

File File::open_to_read(const Path& path, WhileWaiting while_waiting) {
  // Until such a pipe has had a writer, poll() takes it as silent, not as ended.
  const int opened = open_descriptor(path, is_pipe(path) ? O_RDONLY | O_NONBLOCK : O_RDONLY);
  if (opened < 0) fail_to("open", path.string());
  return {opened, path.string(), std::move(while_waiting)};
}

File File::open_stream_to_write(const Path& path, WhileWaiting while_waiting) {
  const bool pipe = is_pipe(path);
  for (Waiting waiting(while_waiting);; waiting.pause()) {
    const int opened = open_descriptor(path, O_WRONLY | O_NONBLOCK);
    if (opened >= 0) return {opened, path.string(), std::move(while_waiting)};
    if (errno != ENXIO || !pipe) fail_to("open", path.string());
  }
}

File File::standard_input(WhileWaiting while_waiting) {
  return {duplicate(STDIN_FILENO, "standard input"), "standard input", std::move(while_waiting)};
}

File File::standard_output(WhileWaiting while_waiting) {
  File file(duplicate(STDOUT_FILENO, "standard output"), "standard output",
            std::move(while_waiting));
  struct stat facts{};
  if (!file.while_waiting_ || fstat(STDOUT_FILENO, &facts) != 0) return file;
  // O_NONBLOCK on a duplicate would hold for every process that shares the pipe, so it is opened
  // anew where the system can.
  const bool pipe = S_ISFIFO(facts.st_mode);
  const int own = pipe ? open_descriptor("/proc/self/fd/1", O_WRONLY | O_NONBLOCK) : -1;
  if (own >= 0) close(descriptor(std::exchange(file.handle_, own)));
  file.write_can_block_ =
      own < 0 && (pipe || S_ISSOCK(facts.st_mode) || isatty(STDOUT_FILENO) == 1);
  return file;
}

File File::create_draft(const Path& draft, std::string name, const Access& limit,
                        const Path& replaced) {
  const mode_t mode =
      owner_reads_and_writes | (replaced.empty() ? shared_mode(limit.others, limit.others) : 0);
  const int nameless = open_nameless(draft, mode);
  const int opened =
      nameless >= 0 ? nameless : open_descriptor(draft, O_RDWR | O_CREAT | O_EXCL, mode);
  if (opened < 0) fail_to("create", name);
  File file(opened, std::move(name));
  file.nameless_ = nameless >= 0;
  if (replaced.empty()) {
    open_to_group(opened, limit);
  } else {
    take_permissions(opened, replaced, limit);
  }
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

Access File::access() const {
  return access_to(fmt::format("/dev/fd/{}", handle_));
}

void File::read_at(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = uninterrupted([&] {
      return pread(descriptor(handle_), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    });
    if (count < 0) fail_to("read", name_);
    if (count == 0) {
      throw FileError(name_ + ": the file became shorter while it was being read",
                      std::errc::io_error);
    }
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
  if (poll(&wanted, 1, silence_ms) <= 0) {
    if (while_waiting_) while_waiting_();
    return std::nullopt;
  }
  const ssize_t count = uninterrupted([&] { return read(wanted.fd, bytes.data(), bytes.size()); });
  if (count < 0 && errno == EAGAIN) return std::nullopt;
  if (count < 0) fail_to("read", name_);
  return count;
}

void File::write(std::span<const std::byte> bytes) {
  pollfd wanted{.fd = descriptor(handle_), .events = POLLOUT};
  // A pipe that poll() finds ready takes PIPE_BUF bytes without blocking.
  const std::size_t most = write_can_block_ ? PIPE_BUF : write_bytes;
  Waiting waiting(while_waiting_);
  for (bool ask_first = write_can_block_; !bytes.empty();) {
    if (ask_first) {
      waiting.tell_if_due();
      if (poll(&wanted, 1, silence_ms) <= 0) continue;
    }
    const ssize_t count = uninterrupted(
        [&] { return ::write(wanted.fd, bytes.data(), std::min(bytes.size(), most)); });
    if (count < 0 && errno != EAGAIN) fail_to("write", name_);
    if (count > 0) bytes = bytes.subspan(count);
    ask_first = write_can_block_ || count < 0;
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
