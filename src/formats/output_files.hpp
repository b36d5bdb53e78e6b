// Output that appears whole or not at all, and never in the place of an input.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/os/file.hpp"
#include "firth/overwrite.hpp"

namespace firth::formats {

/// Whether `path` is "-", a pipe or a device, which are read or written in order and once.
[[nodiscard]] bool is_stream(const os::Path& path);

[[nodiscard]] inline std::span<const std::byte> bytes_of(std::string_view text) noexcept {
  return std::as_bytes(std::span(text));
}

/// What to do about the folders of an output that do not exist.
enum class Folders : std::uint8_t { refuse, create };

/// Is shown each name before its file is started, and throws to refuse it.
using OutputGuard = std::function<void(const os::Path&)>;

/// The files of one job. They are drafts until commit(), and vanish if that is never reached.
class OutputFiles {
 public:
  explicit OutputFiles(Overwrite overwrite, OutputGuard guard = {})
      : overwrite_(overwrite), guard_(std::move(guard)) {}
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();

  /// Makes add() refuse this file under any name. "-" is standard input.
  void protect(const os::Path& input);

  /// Starts a file that commit() will put at `path`, or opens the stream that is there ("-" is
  /// standard output). Throws FileError if it is an input, or exists and may not be replaced.
  /// Folders are created by commit() too. A file that replaces another takes its permissions.
  os::File& add(const os::Path& path, Folders folders = Folders::refuse);

  /// Makes commit() wait until the files are on the disk. That can take longer than the whole job,
  /// so it is for output that could not be made again after a power cut.
  void make_durable() noexcept { durable_ = true; }

  /// Puts every file in its place, in the order added, or else throws and leaves what was there.
  void commit();

  [[nodiscard]] std::vector<os::Path> paths() const;

 private:
  struct Input {
    os::FileId id;
    std::string name;
  };

  struct Entry {
    os::Path path;
    os::Path place;  // Where the path leads: a link is written through, not replaced.
    os::Path draft;  // Empty for a stream.
    os::File file;
  };

  void refuse_input(const os::FileStatus& status, const std::string& name) const;
  void create_folders(const os::Path& folder);
  void place(const std::vector<const Entry*>& drafts);

  Overwrite overwrite_;
  bool durable_ = false;
  OutputGuard guard_;
  std::vector<Input> inputs_;
  std::list<Entry> entries_;
  std::list<os::Path> new_folders_;  // The innermost first.
};

}  // namespace firth::formats
