// Starting another program, from a process that may have threads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace firth::os {

/// The executable or the shared library that holds firth's code, if the system tells.
[[nodiscard]] std::optional<std::filesystem::path> own_module();

/// Text that differs between hosts, and changes when a library or a driver is installed.
[[nodiscard]] std::string installation_stamp();

/// From now on a crash of this process leaves no core file and opens no dialog.
void crash_quietly() noexcept;

/// A program that has this process's environment and none of its files. Only its standard output
/// is kept.
class ChildProgram {
 public:
  /// The arguments are ASCII, without spaces or quotes. Throws Error if it cannot be started.
  ChildProgram(const std::filesystem::path& executable, const std::vector<std::string>& arguments);
  ChildProgram(const ChildProgram&) = delete;
  ChildProgram& operator=(const ChildProgram&) = delete;

  /// Leaves it running.
  ~ChildProgram();

  /// Some of what it has written, or nothing. It never waits.
  [[nodiscard]] std::string read() const;

  /// How it ended, such as "Segmentation fault", once it has.
  [[nodiscard]] const std::optional<std::string>& end();

  /// Does not wait: a process that is stuck inside a GPU's kernel module may never end.
  void kill();

 private:
  std::intptr_t process_ = 0;
  std::intptr_t output_ = 0;
  std::optional<std::string> end_;
};

}  // namespace firth::os
