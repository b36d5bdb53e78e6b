// Output that appears whole or not at all, never in the place of an input, and open to no more
// people than the inputs are.
#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/os/file.hpp"
#include "base/os/process.hpp"
#include "firth/overwrite.hpp"

namespace firth::formats {

/// Whether `path` is "-", a pipe or a device, which are read or written in order and once.
[[nodiscard]] bool is_stream(const os::Path& path);

[[nodiscard]] inline std::span<const std::byte> bytes_of(std::string_view text) noexcept {
  return std::as_bytes(std::span(text));
}

/// Throws the FileError for an output that exists and may not be replaced.
[[noreturn]] void refuse_existing(const os::Path& path);

/// Who may use all of some inputs, by their own permissions and those of the folders they are in.
class InputAccess {
 public:
  /// "-" is standard input. Pipes and devices do not count.
  void add(const os::Path& input);

  /// The most that an output may allow at `place`, a full path. A folder that is around the output
  /// too keeps the same people from both, and so does not count.
  [[nodiscard]] os::Access limit_at(const os::Path& place) const;

 private:
  os::Access files_;
  std::set<os::Path> seen_folders_;
  std::map<os::Access, std::set<os::Path>> closed_folders_;
};

/// What to do about the folders of an output that do not exist.
enum class Folders : std::uint8_t { refuse, create };

/// Is shown each name before its file is started, and throws to refuse it.
using OutputGuard = std::function<void(const os::Path&)>;

/// The files of one job. They are drafts until commit(), and vanish if that is never reached.
class OutputFiles {
 public:
  using Contents = std::function<void(os::File&)>;

  /// `while_waiting` is called during every wait for a pipe or another job, on the thread that
  /// calls add(), commit() or a stream's write().
  explicit OutputFiles(Overwrite overwrite, OutputGuard guard = {},
                       os::WhileWaiting while_waiting = {})
      : overwrite_(overwrite), guard_(std::move(guard)), while_waiting_(std::move(while_waiting)) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Names an input, before any output. It is refused as an output under any name, and limits the
  /// permissions of all outputs. "-" is standard input.
  void protect(const os::Path& input);

  /// Starts a file that commit() will put at `path`, or opens the stream that is there ("-" is
  /// standard output). Throws FileError if it is an input, or exists and may not be replaced.
  /// Folders are created by commit() too. A file that replaces another takes its permissions.
  os::File& add(const os::Path& path, Folders folders = Folders::refuse);

  /// The same for a file that is open only while commit() calls `contents`, so that there can be
  /// any number of them.
  void add_later(const os::Path& path, Folders folders, Contents contents);

  /// Has commit() remove a file of an older recording that would pass for a part of the output.
  /// Throws FileError if it is an input, or may not be replaced. Call it after every add().
  void remove(const os::Path& path);

  /// Lets the file at `path` be replaced without the user's leave, since that loses nothing.
  void allow_replacing(const os::Path& path);

  /// Leaves out a file that was added.
  void withdraw(const os::Path& path);

  /// Has commit() call `last_step` when no other job can change the output's folders any more, for
  /// an output that several jobs add to. It may write to the files from add(), and call remove(),
  /// allow_replacing() and withdraw().
  void before_placing(std::function<void()> last_step) {
    last_steps_.push_back(std::move(last_step));
  }

  /// Makes commit() wait until the files are on the disk. That can take longer than the whole job,
  /// so it is for output that could not be made again after a power cut.
  void make_durable() noexcept { durable_ = true; }

  /// Puts every file in its place, in the order added, or else throws and leaves what was there.
  /// Jobs that put several files into one folder take turns.
  void commit();

  [[nodiscard]] std::vector<os::Path> paths() const;

 private:
  struct Entry {
    os::Path path;
    os::Path place;  // Where the path leads: a link is written through, not replaced.
    os::Path draft;  // Empty for a stream.
    std::optional<os::File> file;
    Contents contents;
  };

  void refuse_input(const os::FileStatus& status, const std::string& name) const;
  void refuse_occupied(const os::Path& path) const;
  [[nodiscard]] Entry new_entry(const os::Path& path, Folders folders) const;
  Entry& keep(Entry entry);
  [[nodiscard]] os::File create_draft(const Entry& entry) const;
  void create_folders(const os::Path& folder);
  [[nodiscard]] bool may_replace(const os::Path& place) const;
  void write_later_files();
  [[nodiscard]] std::list<os::FileLock> lock_folders() const;
  void place(const std::vector<const Entry*>& drafts);

  Overwrite overwrite_;
  bool durable_ = false;
  OutputGuard guard_;
  os::WhileWaiting while_waiting_;
  std::map<os::FileId, std::string> input_names_;
  InputAccess access_;
  std::list<Entry> entries_;
  std::vector<std::function<void()>> last_steps_;
  std::map<os::Path, std::list<Entry>::iterator> places_;
  std::set<os::Path> replaceable_;
  std::set<os::Path> outdated_;
  std::list<os::Path> new_folders_;  // The innermost first.
};

}  // namespace firth::formats
