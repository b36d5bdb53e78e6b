// Files, pipes and their names. Every failure is a FileError that names the file, and has a
// cause().
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "base/os/access.hpp"

namespace firth::os {

using Path = std::filesystem::path;

/// Called every 0.1 s during a wait for another process, on the thread that waits. It may throw to
/// end the wait.
using WhileWaiting = std::function<void()>;

/// The same for every name and link of one file.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t number = 0;

  friend auto operator<=>(const FileId&, const FileId&) = default;
};

enum class FileKind : std::uint8_t {
  missing,
  regular,
  folder,
  stream,  ///< A pipe, terminal or device: it has no size and no positions.
};

struct FileStatus {
  FileKind kind = FileKind::missing;
  FileId id;
  std::uint64_t size = 0;
};

/// What `path` leads to, through any links. What cannot be reached is missing.
[[nodiscard]] FileStatus status_of(const Path& path);

/// `path` from the root, with its links resolved as far as it exists.
[[nodiscard]] Path full_path(const Path& path);

enum class IfExists : std::uint8_t { fail, replace };

/// Gives a file another name in the same folder, in one step.
void rename_file(const Path& from, const Path& to, IfExists if_exists);

/// As with IfExists::fail, but returns whether it worked, and allocates nothing.
[[nodiscard]] bool try_to_rename(const Path& from, const Path& to) noexcept;

/// Removes a file if it can.
void remove_file(const Path& path) noexcept;

/// Waits until the names in a folder are on the disk, where the system can.
void sync_folder(const Path& path) noexcept;

/// An open file. The calls that take an offset may be made from several threads at once.
class File {
 public:
  /// Returns at once, even for a named pipe that has no writer yet: read_some() does the waiting,
  /// and calls `while_waiting`.
  [[nodiscard]] static File open_to_read(const Path& path, WhileWaiting while_waiting = {});

  /// Opens a pipe or device that exists. `while_waiting` is called until a named pipe has a reader,
  /// and by write() while the pipe is full.
  [[nodiscard]] static File open_stream_to_write(const Path& path, WhileWaiting while_waiting = {});

  [[nodiscard]] static File standard_input(WhileWaiting while_waiting = {});
  [[nodiscard]] static File standard_output(WhileWaiting while_waiting = {});

  /// Creates a file to write and read, which messages call `name`. Where the system can, it stays
  /// nameless until close_draft(), so that not even a kill leaves it behind; elsewhere it is
  /// `draft` from the start.
  ///
  /// It never allows more than `limit` and the umask do. If it is to replace the file `replaced`,
  /// it has that one's permissions and group instead, less those of whoever `limit` keeps from
  /// reading.
  [[nodiscard]] static File create_draft(const Path& draft, std::string name, const Access& limit,
                                         const Path& replaced = {});

  File(File&& other) noexcept
      : handle_(std::exchange(other.handle_, closed)),
        name_(std::move(other.name_)),
        while_waiting_(std::move(other.while_waiting_)),
        nameless_(other.nameless_),
        write_can_block_(other.write_can_block_) {}
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] FileStatus status() const;
  [[nodiscard]] Access access() const;

  /// Fills `bytes`; the file ending first is an error.
  void read_at(std::uint64_t offset, std::span<std::byte> bytes) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes);

  /// Reads what a stream has ready, and returns how much: 0 at its end, and nothing if it has been
  /// silent for a moment, so that the caller can decide whether to go on waiting.
  [[nodiscard]] std::optional<std::size_t> read_some(std::span<std::byte> bytes);

  /// Writes after the last write(), which streams need.
  void write(std::span<const std::byte> bytes);

  /// Sets disk space aside where the system can, which makes writing faster and a full disk fail
  /// early. The file's size does not change.
  void reserve(std::uint64_t bytes);

  /// Waits until what was written is on the disk.
  void sync();

  /// Closes a draft, which from then on has the name `draft` that it was created with.
  void close_draft(const Path& draft);

 private:
  static constexpr std::intptr_t closed = -1;

  File(std::intptr_t handle, std::string name, WhileWaiting while_waiting = {})
      : handle_(handle), name_(std::move(name)), while_waiting_(std::move(while_waiting)) {}

  std::intptr_t handle_;
  std::string name_;
  WhileWaiting while_waiting_;
  bool nameless_ = false;
  bool write_can_block_ = false;  // The system would wait for a reader, without telling us.
};

}  // namespace firth::os
